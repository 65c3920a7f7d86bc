from django.apps import AppConfig


class AuditsConfig(AppConfig):
    name = "qms_audits"
    label = "audits"
    verbose_name = "Internal audits"
    is_optional = True  # A site may switch it off.

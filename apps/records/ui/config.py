from django.contrib.admin.apps import AdminConfig


class SiteConfig(AdminConfig):
    default_site = "apps.records.ui.site.Site"

from django.apps import AppConfig


class CapaConfig(AppConfig):
    name = "apps.capa"

    def ready(self) -> None:
        from apps.capa.services.site import set_up_site
        from frame.audit.guards import guards_installed

        guards_installed.connect(set_up_site)

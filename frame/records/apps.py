from typing import Any

from django.apps import AppConfig
from django.core.management import call_command
from django.db.backends.signals import connection_created
from django.db.models.signals import post_migrate, pre_migrate
from django.utils.module_loading import autodiscover_modules

from frame.registry import load_hooks


class RecordsConfig(AppConfig):
    name = "frame.records"

    def ready(self) -> None:
        from frame.audit.guards import install_guards
        from frame.records.tables import read_times_quickly

        pre_migrate.connect(_begin_chain, sender=self)
        post_migrate.connect(_create_cache_table, sender=self)
        post_migrate.connect(install_guards, sender=self)
        connection_created.connect(read_times_quickly)
        load_hooks()
        autodiscover_modules("tasks")


def _begin_chain(**kwargs: Any) -> None:
    from frame.audit import chain

    chain.begin()


def _create_cache_table(using: str, **kwargs: Any) -> None:
    call_command("createcachetable", database=using, verbosity=0)

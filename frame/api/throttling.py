from django.core.cache import caches
from django.utils.connection import ConnectionProxy
from rest_framework.throttling import UserRateThrottle


class RateLimit(UserRateThrottle):
    """Counts in each web process's own memory, so that it costs no query."""

    cache = ConnectionProxy(caches, "process")  # type: ignore[assignment]

"""The settings that come from the environment and the data folder. docs/operators/operations.md lists the variables."""

import codecs
import os
import secrets
import ssl
from collections.abc import Collection
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import environ
from django.core.exceptions import ImproperlyConfigured
from psycopg.conninfo import make_conninfo

from qms.runtime import folder

env = environ.Env()


def _text(name: str) -> str:
    """`env.str` would take a value that starts with `$`, such as a password, for another variable's name."""
    return os.environ.get(name, "")


def _required(name: str) -> str:
    if not _text(name):
        raise ImproperlyConfigured(f"{name} is not set.")
    return _text(name)


def _choice(name: str, choices: Collection[str], default: str) -> str:
    value = _text(name).strip().lower() or default
    if value not in choices:
        raise ImproperlyConfigured(f"{name} must be one of {', '.join(choices)}, not {value!r}.")
    return value


def _switch(name: str) -> bool:
    """`env.bool` takes any word that it does not know for "off", which would silently drop a safeguard."""
    on, off = ("true", "yes", "on", "1"), ("false", "no", "off", "0")
    return _choice(name, on + off, "false") in on


def _number(name: str, default: int, least: int = 1) -> int:
    value = _text(name).strip() or str(default)
    if not value.isdecimal() or int(value) < least:
        raise ImproperlyConfigured(f"{name} must be a whole number from {least} up, not {value!r}.")
    return int(value)


DATA_DIR = Path(_text("QMS_DATA_DIR") or folder.DEFAULT).resolve()
_folder = folder.DataFolder(DATA_DIR)
IS_DEMO = _folder.kind == "demo"
DEBUG = _switch("QMS_DEBUG")

# Database. The demo is example data, so it never reaches a site's own servers.

_database_url = "" if IS_DEMO else _text("DATABASE_URL")
_broker_url = "" if IS_DEMO else _text("CELERY_BROKER_URL")
DATABASE_IS_EMBEDDED = not _database_url
BROKER_IS_EMBEDDED = not _broker_url


def _external_database(url: str) -> dict[str, Any]:
    if urlsplit(url).scheme not in ("postgres", "postgresql"):
        raise ImproperlyConfigured(
            "A database URL must start with postgresql://: only Postgres is supported."
        )
    return env.db_url_config(url)


if DATABASE_IS_EMBEDDED:
    _database: dict[str, Any] = {
        "ENGINE": "django.db.backends.postgresql",
        "HOST": str(_folder.socket_dir),
        "PORT": folder.SOCKET_NUMBER,
        "NAME": folder.RECORDS_DATABASE,
        "USER": folder.APP_ROLE,
    }
    DATABASE_OWNER = _database | {"USER": folder.OWNER_ROLE}
else:
    _database = _external_database(_database_url)
    DATABASE_OWNER = _external_database(_text("DATABASE_OWNER_URL") or _database_url)

DATABASE_APP_ROLE = _database["USER"]
DATABASES = {
    "default": _database
    | {
        "CONN_MAX_AGE": 600,
        "CONN_HEALTH_CHECKS": True,
        "OPTIONS": {"connect_timeout": 5} | _database.get("OPTIONS", {}),
    }
}

# Secret key. Where there is no system yet (a type check, `makemigrations`), nothing is written.

if _text("QMS_SECRET_KEY"):
    SECRET_KEY = _text("QMS_SECRET_KEY")
elif DATA_DIR.is_dir() or _database_url:
    SECRET_KEY = _folder.secret_key()
else:
    SECRET_KEY = secrets.token_urlsafe(48)

# Address and TLS. An https address means that a proxy in front ends TLS and says so in X-Forwarded-Proto.

SITE_URL = (_text("QMS_SITE_URL") or "http://127.0.0.1:8000").rstrip("/")
_site = urlsplit(SITE_URL)
if _site.scheme not in ("http", "https") or not _site.hostname or _site.path:
    raise ImproperlyConfigured(f"QMS_SITE_URL must look like https://qms.example.com, not {SITE_URL!r}.")
_host = f"[{_site.hostname}]" if ":" in _site.hostname else _site.hostname
ALLOWED_HOSTS = [_host, "127.0.0.1", "localhost", "[::1]", *env.list("QMS_ALLOWED_HOSTS", default=[])]
CSRF_TRUSTED_ORIGINS = [SITE_URL]

if _site.scheme == "https":
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_REDIRECT_EXEMPT = [r"^healthz$"]
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True

USE_TZ = True
SITE_NAME = "Example plant" if IS_DEMO else _text("QMS_SITE_NAME")
TIME_ZONE = _text("QMS_TIME_ZONE") or "UTC"
CODE_PAGE = _text("QMS_CODE_PAGE")
try:
    codecs.lookup(CODE_PAGE or "utf-8")
except LookupError:
    raise ImproperlyConfigured(f"QMS_CODE_PAGE must look like cp1250, not {CODE_PAGE!r}.") from None

# Static files are served from the installed packages, so there is no `collectstatic` step.

STATIC_URL = "/static/"
WHITENOISE_USE_FINDERS = True
WHITENOISE_MAX_AGE = 3600

# E-mail. Without a server nothing is sent: Django's own default would try localhost:25.

_email_url = "" if IS_DEMO else _text("EMAIL_URL")
EMAIL_IS_CONFIGURED = bool(_email_url)
EMAIL_BACKEND = "django.core.mail.backends.dummy.EmailBackend"
EMAIL_TIMEOUT = 10
DEFAULT_FROM_EMAIL = SERVER_EMAIL = _text("QMS_FROM_EMAIL") or f"qms@{_site.hostname}"
if EMAIL_IS_CONFIGURED:
    if urlsplit(_email_url).scheme not in env.EMAIL_SCHEMES:
        raise ImproperlyConfigured("EMAIL_URL must look like smtp+tls://USER:PASSWORD@HOST:587.")
    globals().update(env.email_url_config(_email_url))

# Passwords, single sign-on and the second factor

PASSWORD_DAYS = 0 if IS_DEMO else _number("QMS_PASSWORD_DAYS", 180, least=0)
OIDC_APPS = []
if _text("QMS_OIDC_ISSUER") and not IS_DEMO:
    if urlsplit(_text("QMS_OIDC_ISSUER")).scheme not in ("http", "https"):
        raise ImproperlyConfigured("QMS_OIDC_ISSUER must look like https://login.example.com.")
    OIDC_APPS.append(
        {
            "provider_id": "sso",
            "client_id": _required("QMS_OIDC_CLIENT_ID"),
            "secret": _required("QMS_OIDC_CLIENT_SECRET"),
            "settings": {
                "server_url": _text("QMS_OIDC_ISSUER").rstrip("/"),
                "oauth_pkce_enabled": True,
                "verified_email": _switch("QMS_OIDC_TRUST_EMAIL"),
            },
        }
    )
SOCIALACCOUNT_PROVIDERS = {"openid_connect": {"APPS": OIDC_APPS}}
REQUIRE_TOTP = _switch("QMS_REQUIRE_TOTP") and not IS_DEMO

# The names and networks inside the site to which webhooks may go.

WEBHOOK_ALLOW = [entry.strip() for entry in env.list("QMS_WEBHOOK_ALLOW", default=[])]

# Celery's broker; qms/celery.py has the rest. The database is the truth about pending work and a sweep
# enqueues what was missed, so a request gives up on a silent broker at once.

CELERY_BROKER_TRANSPORT_OPTIONS: dict[str, Any] = {"max_retries": 0}
if BROKER_IS_EMBEDDED:
    CELERY_BROKER_URL = "pgmq://embedded"
    CELERY_BROKER_TRANSPORT_OPTIONS |= {
        # Given a URI, this transport ignores the socket and dials localhost:5432.
        "conn_string": make_conninfo(
            host=str(_folder.socket_dir),
            port=folder.SOCKET_NUMBER,
            dbname=folder.BROKER_DATABASE,
            user=folder.APP_ROLE,
        ),
        "init_extension": False,
        "pool_size": 4,
        "pool_timeout": 1,
        "wait_time_seconds": 0,
        "notify_throttle_interval_ms": 0,
    }
    # On this transport a worker acknowledges only between polls, so any limit on prefetching stalls it.
    CELERY_WORKER_PREFETCH_MULTIPLIER = 0
else:
    if urlsplit(_broker_url).scheme not in ("redis", "rediss", "redis+socket"):
        raise ImproperlyConfigured("CELERY_BROKER_URL must look like redis://:PASSWORD@HOST:6379/0.")
    CELERY_BROKER_URL = _broker_url
    if urlsplit(_broker_url).scheme == "rediss":
        # Left to itself, Celery accepts any certificate.
        CELERY_BROKER_USE_SSL = {"ssl_cert_reqs": ssl.CERT_REQUIRED, "ssl_check_hostname": True}
    CELERY_BROKER_TRANSPORT_OPTIONS |= {
        "socket_connect_timeout": 1,
        "socket_timeout": 3,
        # An acknowledgement that fails in an outage would keep its place in the prefetch, and so stall the worker.
        "ack_emulation": False,
    }
    CELERY_WORKER_PREFETCH_MULTIPLIER = 1

WEB_PROCESSES = _number("QMS_WEB_PROCESSES", 2)
FIT_SECONDS = _number("QMS_FIT_SECONDS", 3600)
WORKER_PROCESSES = {"default": _number("QMS_WORKER_PROCESSES", 2), "fits": _number("QMS_FIT_PROCESSES", 2)}

_log_level = _choice(
    "QMS_LOG_LEVEL", ("debug", "info", "warning", "error", "critical"), "warning" if IS_DEMO else "info"
)
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"json": {"()": "qms.logs.JsonFormatter"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "json"}},
    "root": {"handlers": ["stderr"], "level": _log_level.upper()},
    "loggers": {
        "django": {"handlers": [], "level": "NOTSET"},
        # These write several lines for each periodic task, and the queue's client logs whole messages.
        "celery": {"level": "WARNING"},
        "pgmq": {"level": "WARNING"},
        # Four lines for each login, which the trail records anyway.
        "axes": {"level": "WARNING"},
    },
}

"""The settings that are the same at every site."""

from datetime import timedelta
from importlib.metadata import entry_points

INSTALLED_APPS = [
    # Highest first, so that an app can replace a lower one's template.
    "frame.setup",
    *sorted(entry.value for entry in entry_points(group="qms.apps")),
    "apps.demo",
    "apps.complaints",
    "apps.changes",
    "apps.procedures",
    "apps.equipment",
    "apps.suppliers",
    "apps.management_review",
    "apps.reviews",
    "apps.stability",
    "apps.environment",
    "apps.drivers",
    "apps.grading",
    "apps.streams",
    "apps.inspections",
    "apps.capa",
    "apps.products",
    "frame.inbox",
    "frame.metrics",
    "frame.search",
    "frame.model_versions",
    "frame.imports",
    "frame.rechecks",
    "frame.documents",
    "frame.assignments",
    "frame.evidence",
    "frame.accounts",
    "frame.notifications",
    "frame.audit",
    "frame.health",
    "frame.api",
    "frame.pages",
    "frame.workflow",
    "frame.site",
    "frame.records",
    "frame.pages.config.SiteConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.postgres",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django.forms",
    "allauth",
    "allauth.account",
    "allauth.mfa",
    "allauth.socialaccount",
    "allauth.socialaccount.providers.openid_connect",
    "axes",
    "django_filters",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "drf_standardized_errors",
    "pgtrigger",
    "rest_framework",
]
MIDDLEWARE = [
    "frame.pages.middleware.client_behind_proxy",
    "frame.pages.middleware.no_redirected_writes",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "frame.pages.middleware.content_policy",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "frame.pages.middleware.body_limits",
    "frame.site.middleware.with_site",
    "frame.pages.middleware.idle_logout",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "allauth.account.middleware.AccountMiddleware",
    "frame.pages.middleware.require_second_factor",
    "frame.pages.unsaved.keep_unsaved_forms",
    "axes.middleware.AxesMiddleware",
]
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "frame.pages.page.frame",
            ]
        },
    }
]
FORM_RENDERER = "django.forms.renderers.TemplatesSetting"
ROOT_URLCONF = "qms.urls"
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

# Logging in and signing

AUTH_USER_MODEL = "records.User"
AUTHENTICATION_BACKENDS = ["axes.backends.AxesStandaloneBackend", "django.contrib.auth.backends.ModelBackend"]
_VALIDATORS = "django.contrib.auth.password_validation"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"{_VALIDATORS}.MinimumLengthValidator", "OPTIONS": {"min_length": 10}},
    {"NAME": f"{_VALIDATORS}.UserAttributeSimilarityValidator"},
    {"NAME": f"{_VALIDATORS}.CommonPasswordValidator"},
]
LOGIN_URL = LOGOUT_REDIRECT_URL = "admin:login"
LOGIN_REDIRECT_URL = "admin:index"
SESSION_COOKIE_AGE = 30 * 60
# A plant's users share addresses, so it is the account that locks.
AXES_LOCKOUT_PARAMETERS = ["username"]
AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=30)
AXES_RESET_ON_SUCCESS = AXES_DISABLE_ACCESS_LOG = True
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = AXES_ENABLE_ADMIN = AXES_VERBOSE = False
AXES_LOCKOUT_CALLABLE = "frame.pages.problems.locked_out"
# The same rule for wrong second-factor codes, which allauth counts.
ACCOUNT_RATE_LIMITS = {"login_failed": f"{AXES_FAILURE_LIMIT}/{AXES_COOLOFF_TIME.seconds}s/key"}
ACCOUNT_EMAIL_VERIFICATION = "none"
SOCIALACCOUNT_ADAPTER = "frame.accounts.logging_in.SingleSignOn"
MFA_SUPPORTED_TYPES = ["totp"]
MFA_ALLOW_UNVERIFIED_EMAIL = True
MFA_TOTP_ISSUER = "Pharma QMS"
MFA_TOTP_TOLERANCE = 1
CACHES = {
    # Used and wrong second-factor codes must be known to every web process.
    "default": {"BACKEND": "django.core.cache.backends.db.DatabaseCache", "LOCATION": "django_cache"},
    "process": {"BACKEND": "django.core.cache.backends.locmem.LocMemCache"},
}
SILENCED_SYSTEM_CHECKS = ["axes.W006"]

# Limits on a request's body

MAX_FORM_MB, MAX_JSON_MB, MAX_UPLOAD_MB = 2, 128, 512
DATA_UPLOAD_MAX_MEMORY_SIZE = MAX_FORM_MB << 20
FILE_UPLOAD_HANDLERS = [
    "django.core.files.uploadhandler.MemoryFileUploadHandler",
    "frame.pages.uploads.NamelessFileUploadHandler",
]
DATA_UPLOAD_MAX_NUMBER_FIELDS = 10_000

# The API

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "frame.api.authentication.BearerAuthentication",
        "rest_framework.authentication.SessionAuthentication",
    ],
    "DEFAULT_PERMISSION_CLASSES": ["frame.api.authentication.RolesAndScope"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_PARSER_CLASSES": [
        "frame.api.parsing.JsonParser",
        "rest_framework.parsers.MultiPartParser",
    ],
    "DEFAULT_PAGINATION_CLASS": "frame.api.paging.Paging",
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "DEFAULT_METADATA_CLASS": None,
    "DEFAULT_THROTTLE_CLASSES": ["frame.api.throttling.RateLimit"],
    "DEFAULT_THROTTLE_RATES": {"user": "6000/minute"},
    "URL_FORMAT_OVERRIDE": None,
    "EXCEPTION_HANDLER": "drf_standardized_errors.handler.exception_handler",
}
DRF_STANDARDIZED_ERRORS = {"EXCEPTION_HANDLER_CLASS": "frame.api.errors.RefusalHandler"}
SPECTACULAR_SETTINGS = {
    "TITLE": "Pharma QMS",
    "VERSION": "1",
    "SCHEMA_PATH_PREFIX": "/api/v1",
    "SERVE_PERMISSIONS": ["rest_framework.permissions.IsAuthenticated"],
    "SERVE_INCLUDE_SCHEMA": False,
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "SIDECAR",
    "SWAGGER_UI_SETTINGS": {"validatorUrl": None, "docExpansion": "none"},
    "POSTPROCESSING_HOOKS": ["frame.api.schema.add_common_parts"],
}

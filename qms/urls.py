from django.contrib import admin
from django.urls import include, path
from django.views.generic import RedirectView
from drf_spectacular.views import SpectacularAPIView, SpectacularSwaggerSplitView

from apps.records.health import healthz
from apps.records.rest.routing import api_urls
from apps.records.ui.first_run import first_run

urlpatterns = [
    path("", RedirectView.as_view(pattern_name="admin:index"), name="home"),
    path("healthz", healthz, name="healthz"),
    path("set-up/<str:key>/", first_run, name="first_run"),
    path("login/", include("apps.records.login_urls")),
    path("admin/", admin.site.urls),
    path("api/v1/", include((api_urls(), "api"))),
    path("api/schema/", SpectacularAPIView.as_view(), name="schema"),
    path("api/docs/", SpectacularSwaggerSplitView.as_view(), name="api-docs"),
]
handler403 = "apps.records.ui.problems.forbidden"
handler404 = "apps.records.ui.problems.not_found"
handler500 = "apps.records.ui.problems.server_error"

from django.contrib import admin
from django.urls import include, path
from django.views.generic import RedirectView
from drf_spectacular.views import SpectacularAPIView, SpectacularSwaggerSplitView

from frame.accounts.first_run import first_run
from frame.api.routing import api_urls
from frame.health.checks import healthz

urlpatterns = [
    path("", RedirectView.as_view(pattern_name="admin:index"), name="home"),
    path("healthz", healthz, name="healthz"),
    path("set-up/<str:key>/", first_run, name="first_run"),
    path("login/", include("frame.accounts.urls")),
    path("admin/", admin.site.urls),
    path("api/v1/", include((api_urls(), "api"))),
    path("api/schema/", SpectacularAPIView.as_view(), name="schema"),
    path("api/docs/", SpectacularSwaggerSplitView.as_view(), name="api-docs"),
]
handler403 = "frame.pages.problems.forbidden"
handler404 = "frame.pages.problems.not_found"
handler500 = "frame.pages.problems.server_error"

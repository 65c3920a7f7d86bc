"""The few of allauth's pages that this product uses, under the names by which allauth finds them."""

from allauth.account.views import reauthenticate
from allauth.mfa.base import views as factors
from allauth.mfa.totp.views import activate_totp
from allauth.socialaccount.providers.openid_connect import views as oidc
from django.contrib.auth.decorators import login_required
from django.urls import path
from django.views.generic import RedirectView

from frame.accounts.logging_in import explaining_failure

_second_factor = RedirectView.as_view(pattern_name="admin:second_factor")

urlpatterns = [
    path("", RedirectView.as_view(pattern_name="admin:login"), name="account_login"),
    path("code/", factors.authenticate, name="mfa_authenticate"),
    path("confirm/", reauthenticate, name="account_reauthenticate"),
    path("confirm-code/", factors.reauthenticate, name="mfa_reauthenticate"),
    path("second-factor/", _second_factor, name="mfa_index"),
    path("second-factor/on/", login_required(activate_totp), name="mfa_activate_totp"),
    path("second-factor/off/", _second_factor, name="mfa_deactivate_totp"),
    path("<provider_id>/", explaining_failure(oidc.login), name="openid_connect_login"),
    path("<provider_id>/callback/", explaining_failure(oidc.callback), name="openid_connect_callback"),
]

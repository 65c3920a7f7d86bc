"""Logging in: by password or single sign-on, then with a second factor where the account has one."""

import logging
from functools import wraps
from typing import Any

from allauth.account.utils import perform_login
from allauth.core.exceptions import ImmediateHttpResponse
from allauth.mfa.models import Authenticator
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from django.conf import settings
from django.contrib import messages
from django.contrib.admin.forms import AdminAuthenticationForm
from django.contrib.auth.views import LoginView
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _
from requests.exceptions import HTTPError, JSONDecodeError, RequestException, SSLError

from frame.accounts.logins import record_event
from frame.accounts.services import needs_first_run
from frame.pages.page import Request, View, page, render_page
from frame.records.models import SecurityEvent, User
from frame.records.roles import PEOPLE

logger = logging.getLogger(__name__)


class PasswordLogin(LoginView):
    form_class = AdminAuthenticationForm
    template_name = "admin/login.html"

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        return super().get_context_data(
            title=_("Log in"), has_sso=bool(settings.OIDC_APPS), is_new=needs_first_run(), **kwargs
        )

    def form_valid(self, form: Any) -> HttpResponse:
        return perform_login(self.request, form.get_user(), redirect_url=self.get_success_url())


class SingleSignOn(DefaultSocialAccountAdapter):
    """Never makes an account. The first sign-on finds its account by verified e-mail; later ones by subject."""

    def pre_social_login(self, request: HttpRequest, sociallogin: Any) -> None:
        account = sociallogin.user if sociallogin.is_existing else _unlinked_account(sociallogin)
        if not (account and account.is_staff) or sociallogin.state.get("process", "login") != "login":
            record_event(SecurityEvent.Kind.FAILED_LOGIN, account, request)
            raise ImmediateHttpResponse(
                _back_to_login(request, _("No active account here matches that sign-on."))
            )
        if not sociallogin.is_existing:
            sociallogin.user = sociallogin.account.user = account
            sociallogin.account.save()
            record_event(SecurityEvent.Kind.SIGN_ON_LINKED, account, request)

    def on_authentication_error(self, request: HttpRequest, *args: Any, **kwargs: Any) -> None:
        cause = kwargs.get("exception") or request.GET.get("error") or kwargs.get("error")
        logger.warning("Single sign-on did not succeed: %s", cause)
        raise ImmediateHttpResponse(_back_to_login(request, _("Single sign-on did not succeed.")))


def explaining_failure(view: View) -> View:
    """Answer in words when the provider's discovery document cannot be had. allauth lets that error through."""

    @wraps(view)
    def attempt(request: HttpRequest, **kwargs: Any) -> HttpResponseBase:
        try:
            return view(request, **kwargs)
        except (RequestException, KeyError) as error:
            logger.exception("The provider at QMS_OIDC_ISSUER gave no usable answer")
            why = _(
                "Single sign-on is not available: the provider at %(issuer)s %(fault)s. "
                "Log in with your password, and ask an administrator to check QMS_OIDC_ISSUER."
            )
            issuer = settings.OIDC_APPS[0]["settings"]["server_url"]  # type: ignore[index]
            return _back_to_login(request, why % {"issuer": issuer, "fault": _fault(error)})

    return attempt


def _fault(error: Exception) -> Any:
    match error:
        case HTTPError() if error.response is not None:
            return _("answered with status %(status)s") % {"status": error.response.status_code}
        case SSLError():
            return _("has a certificate that is not trusted")
        case KeyError() | JSONDecodeError():
            return _("did not answer as an OpenID Connect provider")
    return _("could not be reached")


def _unlinked_account(sociallogin: Any) -> User | None:
    verified = [address.email for address in sociallogin.email_addresses if address.verified]
    matches = list(User.holding(*PEOPLE).filter(email__iexact=verified[0])) if verified else []
    return (
        matches[0]
        if len(matches) == 1 and not User.objects.filter(pk=matches[0].pk, socialaccount__isnull=False)
        else None
    )


def _back_to_login(request: HttpRequest, why: Any) -> HttpResponse:
    messages.error(request, why)
    return redirect("admin:login")


def has_second_factor(user: User) -> bool:
    return Authenticator.objects.filter(user=user).exists()


@page("second-factor/", "second_factor", PEOPLE)
def second_factor(request: Request) -> HttpResponse:
    if not has_second_factor(request.user):
        return redirect("mfa_activate_totp")
    explanation = _("Each login asks for a code from your app. If you lose the device, ask an administrator.")
    return render_page(
        request, "records/problem.html", _("Your second factor is on"), explanation=explanation
    )

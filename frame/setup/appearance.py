"""The site's name and logo, its words, its number prefixes, and the apps that it uses."""

import io
from collections import Counter
from typing import Any

from django import forms
from django.apps import AppConfig, apps
from django.utils.text import capfirst
from django.utils.translation import gettext_lazy as _
from PIL import Image

from frame.records.acting import save, service
from frame.records.forms import ReasonForm
from frame.records.models import StoredFile, User
from frame.records.refusals import Refused
from frame.site.current import BeforeSwitchingOff
from frame.site.models import SiteSettings
from frame.site.numbers import Series
from frame.site.words import Term
from frame.workflow.workflows import Workflow

LOGO_PIXELS = (900, 300)
MOST_PIXELS = 25_000_000


class NameForm(ReasonForm):
    model, model_fields = SiteSettings, ["name"]
    logo = forms.ImageField(label=_("New logo"), required=False, help_text=_("A PNG or JPEG picture."))
    without_logo = forms.BooleanField(label=_("Remove the logo"), required=False)
    field_order = ["name", "logo", "without_logo"]


@service()
def change_name(
    user: User,
    settings: SiteSettings,
    *,
    name: str,
    reason: str,
    logo: Any = None,
    without_logo: bool = False,
) -> SiteSettings:
    if logo or without_logo:
        settings.logo = StoredFile.store(_as_png(logo)) if logo else None
    return save(settings, name=name)


def _as_png(upload: Any) -> bytes:
    """Draw it anew, so that a damaged file is refused here and not when a certificate is printed."""
    png = io.BytesIO()
    try:
        with Image.open(upload, formats=["PNG", "JPEG"]) as picture:
            if picture.width * picture.height > MOST_PIXELS:
                raise Refused({"logo": _("Give a picture of at most 25 megapixels.")})
            drawn = picture.convert("RGBA")
    except OSError:
        raise Refused({"logo": _("This is no whole PNG or JPEG picture.")}) from None
    drawn.thumbnail(LOGO_PIXELS)
    drawn.save(png, "PNG")
    return png.getvalue()


class WordsForm(ReasonForm):
    def prepare(self) -> None:
        words = self.record.words if self.record else {}
        asked = {}
        for term in Term.all():
            for name, ours, theirs in zip(
                _names(term), (term.key, term.label), words.get(term.key, ("", "")), strict=True
            ):
                # The words go into format strings and into markup, so they are only words.
                asked[name] = forms.RegexField(
                    r"^[^\W_](?:[^\W_]|[ /-])*\Z",
                    label=capfirst(ours),
                    initial=theirs,
                    required=False,
                    strip=True,
                    max_length=40,
                    error_messages={"invalid": _("Use only letters, digits, spaces, / and -.")},
                )
        self.fields = asked | self.fields


def _names(term: Term) -> tuple[str, str]:
    name = term.key.replace(" ", "_")
    return name, f"{name}_plural"


@service()
def change_words(user: User, settings: SiteSettings, *, reason: str, **given: str) -> SiteSettings:
    words = {}
    for term in Term.all():
        singular, plural = (given.get(name, "") for name in _names(term))
        if plural and not singular:
            raise Refused({_names(term)[0]: _("Give the singular too.")})
        if singular:
            words[term.key] = [_within_a_sentence(singular), _within_a_sentence(plural or f"{singular}s")]
    _refuse_doubles([words.get(term.key, [term.key])[0].lower() for term in Term.all()])
    return save(settings, words=words)


def _within_a_sentence(word: str) -> str:
    """“Deviation” loses its capital, and “CAPA” keeps them."""
    return " ".join(part.lower() if part.istitle() else part for part in word.split())


class PrefixesForm(ReasonForm):
    def prepare(self) -> None:
        prefixes = self.record.prefixes if self.record else {}
        invalid = {"invalid": _("Use up to ten capital letters and digits, and begin with a letter.")}
        self.fields = {
            series.key: forms.RegexField(
                r"^[A-Z][A-Z0-9]{0,9}\Z",
                label=series.label,
                initial=prefixes.get(series.key, series.key),
                strip=True,
                error_messages=invalid,
            )
            for series in Series.all()
        } | self.fields


@service()
def change_prefixes(user: User, settings: SiteSettings, *, reason: str, **given: str) -> SiteSettings:
    prefixes = {series.key: given.get(series.key, series.prefix) for series in Series.all()}
    _refuse_doubles(list(prefixes.values()))
    return save(settings, prefixes={ours: theirs for ours, theirs in prefixes.items() if ours != theirs})


def _refuse_doubles(texts: list[str]) -> None:
    if doubles := [text for text, count in Counter(texts).items() if count > 1]:
        raise Refused(_("“%(text)s” would stand for two things.") % {"text": doubles[0]})


def optional_apps() -> list[AppConfig]:
    return [app for app in apps.get_app_configs() if getattr(app, "is_optional", False)]


class AppsForm(ReasonForm):
    in_use = forms.MultipleChoiceField(label=_("In use"), required=False)
    field_order = ["in_use"]

    def prepare(self) -> None:
        in_use: Any = self.fields["in_use"]
        in_use.choices = [(app.label, app.verbose_name) for app in optional_apps()]
        in_use.initial = [label for label, _name in in_use.choices if label not in self.record.switched_off]


@service()
def switch_apps(user: User, settings: SiteSettings, *, in_use: list[str], reason: str) -> SiteSettings:
    off = [app.label for app in optional_apps() if app.label not in in_use]
    going = set(off) - set(settings.switched_off)
    for workflow in Workflow.all():
        if workflow.app in going and (record := workflow.model.objects.filter(workflow.is_open).first()):
            raise Refused(
                {"in_use": _("%(record)s is still open. Finish or cancel it first.") % {"record": record}}
            )
    BeforeSwitchingOff.tell(going)
    return save(settings, switched_off=off)

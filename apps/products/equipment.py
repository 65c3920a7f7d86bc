"""How results, streams and nonconformances name equipment: by its code, as text. An app may keep a register of it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from django import forms
from django.utils.html import format_html, format_html_join
from django.utils.translation import gettext_lazy as _

from frame.registry import Hook
from frame.site.current import active


@dataclass(frozen=True)
class EquipmentRegister(Hook):
    names: Callable[[], dict[str, str]]
    """Each piece's name, by its code."""


def registered() -> dict[str, str]:
    return {code: name for each in active(EquipmentRegister.all()) for code, name in each.names().items()}


def registered_codes() -> dict[str, str]:
    """Return each code as the register writes it, by its upper case. It is empty where no register is kept."""
    return {code.upper(): code for code in registered()}


def equipment_box(**attributes: str) -> forms.TextInput:
    """A further box on a page that has an `EquipmentField`, whose list of suggestions it shares."""
    return forms.TextInput({"list": "registered-equipment", "autocomplete": "off", **attributes})


class SuggestingBox(forms.TextInput):
    def render(self, *args: Any, **kwargs: Any) -> Any:
        options = format_html_join("", '<option value="{}">{}</option>', registered().items())
        box = super().render(*args, **kwargs)
        return format_html('{}<datalist id="{}">{}</datalist>', box, self.attrs["list"], options)


class EquipmentField(forms.CharField):
    def __init__(self, help_text: Any = None) -> None:
        help_text = help_text or _("Its code.")
        widget = SuggestingBox(equipment_box().attrs)
        super().__init__(
            label=_("Equipment"), required=False, max_length=200, help_text=help_text, widget=widget
        )

    def clean(self, value: Any) -> str:
        text = super().clean(value)
        return text and registered_codes().get(text.upper(), text)

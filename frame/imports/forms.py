"""What the pages and the API ask about an import."""

from typing import Any

from django import forms
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString
from django.utils.translation import gettext_lazy as _

from frame.imports.kinds import kinds
from frame.imports.mapping import ReadingForm, is_pattern, read_translations, value_key
from frame.imports.models import Import, SavedMapping, Then
from frame.records.forms import StepForm

IGNORE, AS_DATA = "-", "+"
NO_VALUE = "-"


def _in_words(column: str) -> str:
    return column.replace("_", " ").capitalize()


class SystemInput(forms.TextInput):
    """Offers the systems whose history came in before. Under another name, a case would count as a new one."""

    def render(self, name: str, value: Any, attrs: Any = None, renderer: Any = None) -> SafeString:
        options = format_html_join("", '<option value="{}">', zip(Import.earlier_systems()))
        box = super().render(name, value, {**(attrs or {}), "list": "earlier-systems"}, renderer)
        return format_html('{}<datalist id="earlier-systems">{}</datalist>', box, options)


class UploadForm(StepForm):
    model, model_fields = Import, ["kind", "history_from"]
    file = forms.FileField(label=_("File"), help_text=_("CSV, TSV or Excel, with one row of headers."))
    saved_mapping = forms.ModelChoiceField(
        SavedMapping.objects.filter(is_retired=False).order_by("name"),
        label=_("Saved mapping"),
        required=False,
        help_text=_("Leave it empty to have one proposed."),
    )
    field_order = ["kind", "file"]

    def prepare(self) -> None:
        self.fields["history_from"].widget = SystemInput()
        if "values" not in self.fields:  # A link from a record's page gives the constant that names it.
            self.fields["values"] = LinkedValuesField()
        if self.user and not self.is_bound:
            allowed = [(key, kind.label) for key, kind in kinds.items() if self.user.has_role(*kind.roles)]
            self.fields["kind"].choices = [("", "—"), *sorted(allowed)]  # type: ignore[attr-defined]


class TextsField(forms.JSONField):
    """A JSON object of short texts or, with `many`, of lists of them."""

    def __init__(self, label: Any, help_text: Any, *, many: bool = False) -> None:
        super().__init__(label=label, help_text=help_text, required=False)
        self.many = many
        entry = {"type": "array", "items": {"type": "string"}} if many else {"type": "string"}
        self.api_schema: dict[str, Any] = {"type": "object", "additionalProperties": entry}

    def clean(self, value: Any) -> dict[str, Any]:
        entries = super().clean(value) or {}
        if not isinstance(entries, dict):
            raise forms.ValidationError(_("Give a JSON object."))
        check = forms.RegexField(r"^[^\ud800-\udfff]*$", max_length=1000, required=False, strip=True).clean
        cleaned: dict[str, Any] = {}
        for name, entry in entries.items():
            texts = entry if self.many and isinstance(entry, list) else [entry]
            if len(texts) > 20 or not all(isinstance(text, str | int) for text in texts):
                raise forms.ValidationError(_("Give text for “%(name)s”.") % {"name": check(name)})
            texts = [check(str(text)) for text in texts]
            cleaned[check(name)] = list(filter(None, texts)) if self.many else texts[0]
        return cleaned


class TranslationsField(TextsField):
    """For each header, a JSON object of texts."""

    def __init__(self, label: Any, help_text: Any) -> None:
        super().__init__(label, help_text)
        self.api_schema = {"type": "object", "additionalProperties": self.api_schema}

    def clean(self, value: Any) -> dict[str, Any]:
        columns = forms.JSONField.clean(self, value) or {}
        if not isinstance(columns, dict) or not all(isinstance(words, dict) for words in columns.values()):
            raise forms.ValidationError(_("Give a JSON object with an object for each header."))
        headers = super().clean(dict.fromkeys(columns, ""))
        return {
            header: TextsField.clean(self, words)
            for header, words in zip(headers, columns.values(), strict=False)
        }


class LinkedValuesField(TextsField):
    widget = forms.HiddenInput

    def __init__(self) -> None:
        super().__init__(_("Values"), "")

    def prepare_value(self, value: Any) -> Any:
        """It comes from the link's address, where it is JSON already."""
        return value if isinstance(value, str) else super().prepare_value(value)


class MappingBody(StepForm):
    model, model_fields = Import, ["history_from"]
    columns = TextsField(
        _("Columns"), _("For a header, the fields that it gives. An empty list ignores it."), many=True
    )
    values = TextsField(_("Values"), _("Constants for fields, the kind's options, and how to read the file."))
    translations = TranslationsField(
        _("Translations"),
        _("For a header, or * for all: what to read in place of each value. Empty is no value."),
    )

    def prepare(self) -> None:
        if self.record:
            self.initial = {**self.initial, **vars(self.record.mapping)}


class UploadBody(UploadForm, MappingBody):
    then = forms.ChoiceField(label=_("What to do with the file"), choices=Then, initial=Then.PREVIEW.value)


class MappingForm(StepForm):
    """The page's way of asking what `MappingBody` asks: a line for each column, constant and option."""

    model, model_fields = Import, ["history_from"]

    def prepare(self) -> None:
        if not self.record:
            return
        self.kind, self.headers = kinds[self.record.kind], self.record.preview.get("headers", [])
        self.fields["history_from"].widget = SystemInput()
        self.options = self.kind.options(user=self.user).fields
        self.constants = {
            column.name: forms.CharField(
                label=_in_words(column.name), help_text=column.help, max_length=1000, required=False
            )
            for column in self.kind.columns
            if column.name not in self.options
        }
        self.reading = ReadingForm().fields
        for name, field in (self.options | self.constants | self.reading).items():
            field.initial = self.record.values.get(name, field.initial)
            if isinstance(field, forms.BooleanField):
                field.initial = field.to_python(field.initial)
            self.fields[f"value_{name}"] = field
        targets = self.record.plan.targets
        for place, header in enumerate(self.headers):
            self._add_column(place, header, targets.get(header))
        self._add_translations()

    def _add_translations(self) -> None:
        """Give a box to each value that the preview met, and lines of text to all other translations."""
        others = {header: dict(words) for header, words in self.record.translations.items()}
        self.words = [
            (header, word) for header, words in self.record.preview.get("words", {}).items() for word in words
        ]
        for place, (header, word) in enumerate(self.words):
            own = others.get(header, {})
            meant = next(
                (own.pop(text) or NO_VALUE for text in list(own) if value_key(text) == value_key(word)), ""
            )
            self._add(f"word_{place}", _("Read %(header)s as"), f"{header}: {word}", meant)
        self.fields["more_words"] = forms.CharField(
            label=_("Further translations"),
            help_text=_(
                "One to a line, as in “Status: Parked = open”. A * in place of the column means every column."
            ),
            initial="\n".join(
                f"{header}: {text} = {to}" for header, words in others.items() for text, to in words.items()
            ),
            widget=forms.Textarea,
            max_length=100_000,
            required=False,
        )

    def clean_more_words(self) -> dict[str, dict[str, str]]:
        return read_translations(self.cleaned_data["more_words"].splitlines())

    def word_lines(self) -> list[tuple[str, str, forms.BoundField]]:
        return [(header, word, self[f"word_{place}"]) for place, (header, word) in enumerate(self.words)]

    def _add_column(self, place: int, header: str, targets: list[str] | None) -> None:
        names = [column.name for column in self.kind.columns]
        fixed = [name for name in targets or () if name in names]
        own_name = next((name for name in targets or () if name not in names), "")
        choices: list[tuple[str, Any]] = [("", _("Not decided")), (IGNORE, _("Ignore"))]
        first = fixed[0] if fixed else IGNORE if targets == [] else ""
        if self.kind.further:
            choices.append((AS_DATA, _("As %(what)s") % {"what": self.kind.further.name}))
            first, fixed = (AS_DATA, ["", *fixed]) if own_name else (first, fixed)
            self._add(f"name_{place}", _("Name of %(header)s"), header, own_name or header)
        fields = [(name, _in_words(name)) for name in names]
        self._add(f"to_{place}", _("Import %(header)s as"), header, first, [*choices, *fields])
        self._add(
            f"also_{place}", _("Also import %(header)s as"), header, "".join(fixed[1:2]), [("", "—"), *fields]
        )

    def _add(self, name: str, label: Any, header: str, initial: str, choices: Any = None) -> None:
        field = forms.ChoiceField(choices=choices) if choices else forms.CharField(max_length=1000)
        field.required, field.initial = False, initial
        field.widget.is_required = False
        field.widget.attrs["aria-label"] = label % {"header": header}
        self.fields[name] = field

    def column_lines(self) -> list[dict[str, Any]]:
        parts = ["to", "also", *(["name"] if self.kind.further else [])]
        return [
            {"header": header, "examples": examples, "fields": [self[f"{part}_{place}"] for part in parts]}
            for place, (header, examples) in enumerate(self.record.examples.items())
        ]

    def groups(self) -> dict[str, list[forms.BoundField]]:
        groups: dict[str, Any] = {
            "options": self.options,
            "constants": self.constants,
            "reading": self.reading,
        }
        return {title: [self[f"value_{name}"] for name in names] for title, names in groups.items()}

    def clean(self) -> dict[str, Any]:
        if self.errors:
            return self.cleaned_data
        typed = {name: self[f"value_{name}"].data for name in self.options | self.constants | self.reading}
        values = {name: str(value).strip() for name, value in typed.items() if value not in (None, "")}
        columns = {name: to for name, to in self.record.columns.items() if is_pattern(name, self.headers)}
        for place, header in enumerate(self.headers):
            to, also, name = (self.cleaned_data.get(f"{part}_{place}") for part in ("to", "also", "name"))
            if to or also:
                targets = [] if to == IGNORE else [name or header if to == AS_DATA else to, also]
                columns[header] = list(filter(None, targets))
        if any(
            values.get(name) != self.record.values.get(name) for name in ("encoding", "sheet", "header_row")
        ):
            columns = {}  # They were chosen for headers that the file no longer has.
        translations = self.cleaned_data["more_words"]
        for place, (header, word) in enumerate(self.words):
            if meant := self.cleaned_data[f"word_{place}"]:
                translations.setdefault(header, {})[word] = "" if meant == NO_VALUE else meant
        return {
            "columns": columns,
            "values": values,
            "translations": translations,
            "history_from": self.cleaned_data["history_from"],
        }


class MappingNameForm(StepForm):
    name = forms.CharField(
        label=_("Name"),
        max_length=100,
        help_text=_("It is proposed for the next file with these headers. One of the same name is replaced."),
    )


class ReconciliationForm(StepForm):
    model, model_fields = Import, ["rows_in_source", "explanation"]

    def prepare(self) -> None:
        self.fields["rows_in_source"].required = True

"""Filling in any step's form as a person might: mostly sensibly, and sometimes leaving out what may be left out."""

from django import forms
from django.core.files.uploadedfile import SimpleUploadedFile


def fill(form, chance, answers):
    """Return the data and the files to post. A field with none in `answers` gets a plausible value."""
    data, files = {}, {}
    for name, field in form.fields.items():
        if isinstance(field, forms.FileField):
            if field.required:
                files[name] = SimpleUploadedFile("evidence.txt", b"Evidence")
        elif (value := answers[name] if name in answers else _value(form[name], chance)) is not None:
            data[name] = field.prepare_value(value)
    return data, files


def _value(bound, chance):
    field, present = bound.field, bound.initial
    if bound.is_hidden or (present and chance.random() < 0.4):
        return present
    if not field.required and chance.random() < 0.1:
        return None
    if isinstance(field, forms.ChoiceField):
        return _choice(field, chance)
    if isinstance(field, forms.BooleanField):
        return True
    if type(field) is forms.CharField:
        return f"Written down, {chance.randrange(1000)}."
    if isinstance(field, forms.IntegerField) and not present:
        return chance.randint(1, 2)
    return present


def _choice(field, chance):
    if isinstance(field, forms.ModelChoiceField):
        choices = list(field.queryset.order_by("pk"))
    else:
        choices = [value for value, _label in field.choices if value != ""]
    if isinstance(field, forms.MultipleChoiceField | forms.ModelMultipleChoiceField):
        return chance.sample(choices, min(len(choices), chance.choice([1, 1, 2])))
    return chance.choice(choices) if choices else None

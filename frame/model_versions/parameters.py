"""A plugin's parameters: one check for pages, the API and stored versions."""

import json
from typing import Any

import pydantic
from django.utils.translation import gettext as _

from analytics.contract import Parameters, Plugin
from frame.model_versions.failures import explain
from frame.records.refusals import Refused


def parse_parameters(plugin: type[Plugin], values: dict[str, Any]) -> Parameters:
    """Check JSON values. Each refusal is under `parameters`, and its `params` name the parameter."""
    model = plugin.parameters_model
    text = json.dumps(values)
    if r"\u0000" in text.replace(r"\\", ""):  # Postgres cannot store it.
        raise Refused({"parameters": _("A parameter cannot hold a null character.")})
    try:
        return model.model_validate_json(text, strict=True, by_name=True)
    except pydantic.ValidationError as invalid:
        raise Refused({"parameters": [_refusal(model, error) for error in invalid.errors()]}) from invalid
    except Exception as error:
        raise Refused({"parameters": explain(error)}) from error


def title_of(model: type[Parameters], name: str) -> str:
    field = model.model_fields.get(name)
    return (field and field.title) or name.replace("_", " ").capitalize()


def _refusal(model: type[Parameters], error: Any) -> Refused:
    name = str(error["loc"][0]) if error["loc"] else ""
    is_unknown = error["type"] == "extra_forbidden"
    why = _("There is no such parameter") if is_unknown else error["msg"].removeprefix("Value error, ")
    return Refused("%(name)s: %(why)s" if name else "%(why)s", error["type"], {"name": name, "why": why})

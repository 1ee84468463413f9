"""A form's fields as HTML, and what a browser sends back as the form's content."""

import re
from collections.abc import Mapping
from html import escape
from typing import Any

from tercet.protocol.wire import Json, as_dict, as_list, as_text
from tercet.schema.forms import Form

Posted = Mapping[str, list[str]]

# Control characters but for tabs and line ends; those that hide or reorder text; and lone surrogates.
_UNSEEN = re.compile(
    "[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\xad\u061c\u200b\u200e\u200f\u202a-\u202e\u2060-\u206f\ufeff"
    "\ud800-\udfff\U000e0000-\U000e01ef]"
)
_INPUT_TYPES = {"email": "email", "uri": "url", "date": "date"}
_BOUNDS = {"minimum": "min", "maximum": "max", "minLength": "minlength", "maxLength": "maxlength"}


def as_html(value: Any) -> str:
    """Whatever the value holds, it stays text, and all of it can be seen."""
    return escape(_UNSEEN.sub(lambda found: found[0].encode("unicode_escape").decode(), as_text(value)))


def fields_html(form: Form, posted: Posted | None) -> str:
    """With the defaults, or with what was sent before."""
    parts = []
    for key, field in form.schema["properties"].items():
        default = field.get("default")
        defaults = default if isinstance(default, list) else [] if default is None else [default]
        values = [as_text(each) for each in defaults] if posted is None else posted.get(key, [])
        parts.append(_field(key, field, values, key in form.schema.get("required", ())))
    return "".join(parts)


def content_of(form: Form, posted: Posted) -> Json:
    """Raises `BadArguments`."""
    content: Json = {}
    for key, field in form.schema["properties"].items():
        values, choices = posted.get(key, []), _choices(field)
        chosen = [value for value, _ in choices if as_text(value) in values]
        if field["type"] == "boolean":
            content[key] = "true" in values
        elif field["type"] == "array":
            content[key] = chosen
        elif values and values[0]:
            content[key] = chosen[0] if chosen else values[0]
    return dict(form.parse(content))


def _field(key: str, field: Json, values: list[str], required: bool) -> str:
    title, name = as_html(field.get("title") or key), f'name="{escape(key)}"'
    hint = f"<small>{as_html(field['description'])}</small>" if field.get("description") else ""
    if field["type"] == "boolean":
        return _box(name, "true", title + hint, values)
    if field["type"] == "array":
        boxes = "".join(
            _box(name, as_text(value), as_html(label), values) for value, label in _choices(field)
        )
        return f"<fieldset><legend>{title}</legend>{hint}{boxes}</fieldset>"
    name += " required" if required else ""
    if choices := _choices(field):
        options = "".join(_option(as_text(value), label, values) for value, label in [("", ""), *choices])
        control = f"<select {name}>{options}</select>"
    else:
        control = f"<input {name} {_attributes(field, values)}>"
    return f"<label>{title}{'' if required else ' (optional)'}{hint}{control}</label>"


def _attributes(field: Json, values: list[str]) -> str:
    attributes = {name: field[keyword] for keyword, name in _BOUNDS.items() if keyword in field}
    attributes |= {
        "type": _INPUT_TYPES.get(as_text(field.get("format")), "text"),
        "value": "".join(values[:1]),
    }
    if field["type"] != "string":
        attributes |= {"type": "number", "step": 1 if field["type"] == "integer" else "any"}
    elif field.get("format") == "date-time":  # The browser's own control leaves out the time zone.
        attributes["placeholder"] = "2027-01-31T09:30:00+01:00"
    return " ".join(f'{name}="{escape(as_text(value))}"' for name, value in attributes.items())


def _option(value: str, label: Any, values: list[str]) -> str:
    return f'<option value="{escape(value)}"{" selected" * (value in values)}>{as_html(label)}'


def _box(name: str, value: str, label: str, values: list[str]) -> str:
    checked = " checked" * (value in values)
    return f'<label><input type="checkbox" {name} value="{escape(value)}"{checked}> {label}</label>'


def _choices(field: Json) -> list[tuple[Any, Any]]:
    """Values and labels, from any of the ways that the specification has to list them."""
    listing = as_dict(field.get("items")) or field
    if titled := [as_dict(each) for each in as_list(listing.get("oneOf") or listing.get("anyOf"))]:
        return [(each["const"], each.get("title") or each["const"]) for each in titled if "const" in each]
    values, labels = as_list(listing.get("enum")), as_list(listing.get("enumNames"))
    return list(zip(values, labels if len(labels) == len(values) else values, strict=True))

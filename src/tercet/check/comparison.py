"""What one version of a valid schema allows or promises, and the next does not."""

from collections.abc import Iterator
from math import inf

from tercet.check.tokens import compact_json
from tercet.check.words import listed
from tercet.protocol import Json, as_dict
from tercet.schema import alternatives, choices_of, types_of

LOWER_BOUNDS = {"minimum": -inf, "exclusiveMinimum": -inf, "minLength": 0, "minItems": 0}
UPPER_BOUNDS = ("maximum", "exclusiveMaximum", "maxLength", "maxItems")


class Comparison:
    """Two versions of one schema, followed side by side through properties and array items."""

    def __init__(self, old: Json, new: Json) -> None:
        self.old, self.new = old, new

    def inputs(self) -> Iterator[str]:
        for path, before, after in self._pairs():
            if lost := _lost(before, after):
                yield f"`{path}` no longer accepts {lost}."
            if len(was := _plain(before)) == len(now := _plain(after)) == 1:
                yield from (
                    f"The parameter `{name}` is gone."
                    for name in _dropped(path, was[0], now[0], "properties")
                )
                yield from (
                    f"`{name}` is now required." for name in _dropped(path, now[0], was[0], "required")
                )
                yield from (f"`{path}` has a tighter `{bound}`." for bound in _tightened(was[0], now[0]))

    def outputs(self) -> Iterator[str]:
        for path, before, after in self._pairs():
            if gained := _lost(after, before):
                yield f"The result's `{path or 'root'}` may now be {gained}."
            elif all(map(types_of, before)) and _has_null(after) and not _has_null(before):
                yield f"The result's `{path or 'root'}` may now be `null`."
            if len(was := _plain(before)) == len(now := _plain(after)) == 1:
                names = _dropped(path, was[0], now[0], "properties") + _dropped(
                    path, was[0], now[0], "required"
                )
                yield from (f"The result may now lack `{name}`." for name in dict.fromkeys(names))

    def _pairs(self) -> Iterator[tuple[str, list[Json], list[Json]]]:
        pending, seen = [("", self.old, self.new)], set()
        for path, old, new in pending:
            before, after = alternatives(old, self.old), alternatives(new, self.new)
            yield path, before, after
            was, now = _plain(before), _plain(after)
            if len(was) == len(now) == 1 and (pair := (id(was[0]), id(now[0]))) not in seen and was[0]:
                seen.add(pair)
                olds, news = as_dict(was[0].get("properties")), as_dict(now[0].get("properties"))
                pending += [(_join(path, name), olds[name], news[name]) for name in olds if name in news]
                if "items" in was[0] and "items" in now[0]:
                    pending.append((f"{path}[]", was[0]["items"], now[0]["items"]))


def _plain(forms: list[Json]) -> list[Json]:
    return [form for form in forms if form.get("type") != "null"]


def _has_null(forms: list[Json]) -> bool:
    return any("null" in types_of(form) for form in forms)


def _join(path: str, name: str) -> str:
    return f"{path}.{name}" if path else name


def _dropped(path: str, old: Json, new: Json, keyword: str) -> list[str]:
    return [_join(path, name) for name in old.get(keyword, ()) if name not in new.get(keyword, ())]


def _lost(before: list[Json], after: list[Json]) -> str:
    """The types or values that the first forms allow and the second don't."""
    if after and all(map(types_of, after)):
        kept = {kind for form in after for kind in types_of(form)}
        kept |= {"integer"} if "number" in kept else set()
        had = {kind for form in _plain(before) for kind in types_of(form) or ["any type"]}
        if lost := had - kept - {"null"}:
            return listed(sorted(lost))
    if not _plain(after) or not all(map(choices_of, _plain(after))):
        return ""
    if not all(map(choices_of, _plain(before))):
        return "values outside an enum"
    allowed = {compact_json(choice) for form in after for choice in choices_of(form) or ()}
    offered = (compact_json(choice) for form in before for choice in choices_of(form) or ())
    return listed(choice for choice in offered if choice not in allowed)


def _tightened(old: Json, new: Json) -> list[str]:
    raised = [key for key, least in LOWER_BOUNDS.items() if key in new and new[key] > old.get(key, least)]
    return raised + [key for key in UPPER_BOUNDS if key in new and new[key] < old.get(key, inf)]

"""Reads the checks of one case."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from msgspec import structs

from gate.model.check import Check, Function, Not, Scored, Scoring
from gate.model.text import as_text, quote
from gate.project.files.values import Fields, resolve, without
from gate.project.options import Spot, convert, fields_of, plain_name, unpacked
from gate.project.plugins import Catalogue, as_plugin, find_object, split_type
from gate.project.suite.defaults import read_function, split_scoring
from gate.project.suite.layouts import texts_in

MAX_NAME_CHARS = 200
# A function's float passes from here on, unless the check has a `metric` or a `min`.
PASSING_SCORE = 0.5
_VARIABLE = re.compile(r"\{\{\s*([^\W\d]\w*)\s*\}\}")


@dataclass(frozen=True)
class CheckReader:
    catalogue: Catalogue
    has_judge: bool
    # The case's variables, for `{{ name }}` in a check.
    variables: Mapping[str, Any] = field(default_factory=dict)

    def listed(self, value: Any, spot: Spot) -> Check:
        """Returns a check that is written as its name, or as a mapping with a `type`."""
        is_name = isinstance(unpacked(value, spot), str)
        name, options = (value, {}) if is_name else split_type(value, spot)
        return self.named(name, options, spot)

    def default(self, expected: Any, spot: Spot) -> Check:
        """Returns the check for an answer with no `match`: JSON for an object, or else `answer`."""
        if isinstance(value := unpacked(expected, spot), Mapping):
            return self.named("json", {"expected": value}, spot)
        return self.named("answer", {"expected": expected}, spot)

    def named(self, name: str, options: Mapping[str, Any], spot: Spot) -> Check:
        negated, plain = split_negation(name := name.strip())
        found = find_object(plain, Check, self.catalogue, spot)
        is_function = callable(found) and not isinstance(found, type)
        kind = None if is_function else as_plugin(found, plain, Check, spot)
        if kind is None:
            return self._function(read_function(plain, found, negated, spot), options, spot)
        if "expected" in options and "expected" not in fields_of(kind):
            raise spot.error(f"the check {quote(name)} takes no `expected`", "Remove it")
        scoring, options = split_scoring(options, fields_of(kind), spot)
        check = self._built(kind, options, spot)
        check = Not(check=check) if negated else check
        _refuse_unfilled(check, spot)
        return _scored(check, scoring, spot)

    def _function(self, function: Function, options: Mapping[str, Any], spot: Spot) -> Check:
        # A number stays text, as it is in a table, so that every format gives the same.
        given = self._filled(unpacked(options.get("expected"), spot), is_pattern=False)
        expected = str(given) if isinstance(given, str) else resolve(given)
        scoring = convert(without(options, "expected"), Scoring, spot)
        least = PASSING_SCORE if scoring == Scoring() else 0
        return _scored(structs.replace(function, least=least, expected=expected), scoring, spot)

    def _built(self, kind: type[Check], options: Mapping[str, Any], spot: Spot) -> Check:
        name = kind.__name__ if kind.__module__.startswith("gate.") else ""
        if name == "Refusal" and self.has_judge:
            from gate.checks.safety import JudgedRefusal

            kind = JudgedRefusal
        keys = {plain_name(key): key for key in options}
        is_literal = "literal" in keys and convert(options[keys["literal"]], bool, spot)
        changed = {
            keys[key]: self._filled(options[keys[key]], is_pattern=name == "Regex")
            for key in ("expected", "arguments")
            if key in keys and not is_literal and "{{" in str(options[keys[key]])
        }
        if name == "Answer" and (
            texts := texts_in(changed.get("expected", options.get("expected")))
        ):
            changed["expected"] = texts
        return convert(_updated(options, changed), kind, spot)

    def _filled(self, value: Any, is_pattern: bool) -> Any:
        def spelled(tag: re.Match[str]) -> str:
            if tag[1] not in self.variables:
                return tag[0]
            text = as_text(self.variables[tag[1]])
            return re.escape(text) if is_pattern else text

        if isinstance(value, Mapping):
            return {key: self._filled(each, is_pattern) for key, each in value.items()}
        if isinstance(value, list):
            return [self._filled(each, is_pattern) for each in value]
        return type(value)(_VARIABLE.sub(spelled, value)) if isinstance(value, str) else value


def split_negation(name: str) -> tuple[bool, str]:
    name = name.strip()
    negated = name.lower().startswith(("not-", "not ")) or (
        name.lower().startswith("not_") and ":" not in name
    )
    return negated, name[4:] if negated else name


def _updated(options: Mapping[str, Any], changed: dict[str, Any]) -> Mapping[str, Any]:
    if not isinstance(options, Fields):
        return {**options, **changed}
    return options.changed(**changed)


def _refuse_unfilled(check: Check, spot: Spot) -> None:
    """Refuses a check that forbids a variable which the case lacks, since it could never fail."""
    inner = check.check if isinstance(check, Not) else check
    if not check.covers_steps or getattr(inner, "literal", False):
        return
    if tag := _VARIABLE.search(as_text(getattr(inner, "expected", ""))):
        remedy = (
            "Give the case that variable. To forbid the braces themselves, use `not-contains` "
            "with `literal: true`"
        )
        raise spot.error(f"a check forbids {quote(tag[0])}, and the case has no such value", remedy)


def _scored(check: Check, scoring: Scoring | None, spot: Spot) -> Check:
    if scoring is None or scoring == Scoring():
        return check
    if len(scoring.metric) > MAX_NAME_CHARS:
        raise spot.error(f"a metric is longer than {MAX_NAME_CHARS} characters", "Shorten it")
    return Scored(check=check, scoring=scoring)

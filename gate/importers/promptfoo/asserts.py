"""promptfoo's assertions as checks. Each is as strict as it was, or the change is told."""

import csv
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gate.importers.promptfoo.python_code import python_check
from gate.importers.promptfoo.sources import (
    Tell,
    Unconvertible,
    is_file,
    listed,
    loaded,
    mapping,
    render_nunjucks,
    spelled,
)
from gate.model.text import as_text, quote
from gate.project.files.values import Bare, resolve
from gate.project.files.yaml_text import parse_yaml

_KNOWN_KEYS = {"type", "value", "threshold", "weight", "metric", "assert"}
_RUBRICS = {
    "llm-rubric": "{}",
    "model-graded-closedqa": "{}",
    "g-eval": "{}",
    "answer-relevance": "It answers the question that was asked, and keeps to it.",
    "factuality": "It does not contradict this: {}",
    "model-graded-factuality": "It does not contradict this: {}",
}
_ADVICE = {
    "latency": "; `max_p95_latency_s` in the config limits a whole category",
    "cost": "; `max_mean_cost_usd` in the config limits a whole category",
    "javascript": "; write it as a check of your own",
}
# The further types that a CSV's cell can name. Any other word before a colon is just text.
_OTHER_TYPES = (
    "bleu|classifier|contains-(?:html|json|sql|xml)|context-\\w+|conversation-\\w+"
    "|cost|finish-reason|gleu|guardrails|is-(?:html|refusal|sql|xml|valid-[a-z-]+)|latency"
    "|levenshtein|meteor|moderation|perplexity(?:-score)?|pi|rouge-[nls]|ruby|search-rubric"
    "|skill-used|tool-call-f1|trace-[a-z-]+|trajectory:[a-z-]+|webhook|word-count"
)
_TYPED_CELL = re.compile(
    rf"((?:not-)?(?:i?contains(?:-a(?:ny|ll))?|equals|is-json|regex|similar|starts-with|javascript"
    rf"|python|{'|'.join(_RUBRICS)}|{_OTHER_TYPES}))(?:\(([\d.]+)\))?(?::(.*))?",
    re.DOTALL,
)
_CELL_NAMES = {"fn:": "javascript:", "eval:": "javascript:", "grade:": "llm-rubric:"}
_END_ANCHOR = re.compile(r"(\\.|\[(?:\\.|[^\]\\])*\])|\$", re.DOTALL)


def from_cell(cell: str) -> dict[str, Any]:
    """Returns an assertion as a CSV's `__expected` column spells it."""
    head, colon, rest = cell.partition(":")
    if typed := _TYPED_CELL.fullmatch(_CELL_NAMES.get(head + colon, head + colon) + rest):
        threshold = {"threshold": Bare(typed[2]).resolved()} if typed[2] else {}
        return {"type": typed[1], "value": typed[3] and typed[3].strip(), **threshold}
    return {"type": "equals", "value": cell}


@dataclass(frozen=True)
class Converter:
    folder: Path
    # The new project's folder.
    into: Path
    variables: Mapping[str, Any]
    tell: Tell

    def checks(self, asserts: list[Any], threshold: Any) -> list[dict[str, Any]]:
        """Returns the assertions as checks. Under a threshold the assertions stand or fall
        together."""
        asserts = [mapping(each) for each in asserts]
        weights = [each.get("weight", 1) for each in asserts]
        if 0 in weights:
            self.tell("An assertion of weight 0, which never fails, is left out")
        weighed = [(each, w) for each, w in zip(asserts, weights, strict=True) if w != 0]
        if threshold is not None and weighed:
            try:
                return [self._weighted(weighed, threshold)]
            except Unconvertible as cause:
                self.tell(f"Not converted: all assertions under a `threshold`, since {cause}")
                return []
        checks = []
        for each, _ in weighed:
            try:
                metric = {"metric": as_text(each["metric"])} if each.get("metric") else {}
                checks.append(self._check(each) | metric)
            except Unconvertible as cause:
                self.tell(f"Not converted: {cause}")
        return checks

    def _weighted(self, weighed: list[tuple[dict[str, Any], Any]], least: Any) -> dict[str, Any]:
        if any(str(each.get("type")).endswith("python") for each, _ in weighed):
            raise Unconvertible("the score of `python` cannot be weighed")
        checks = [self._check(each) for each, _ in weighed]
        weights = [weight for _, weight in weighed]
        return {"type": "weighted", "at_least": least, "checks": checks, "weights": weights}

    def _check(self, given: dict[str, Any]) -> dict[str, Any]:
        kind = str(given.get("type")).removeprefix("not-")
        if kind in _ADVICE:
            raise Unconvertible(f"{quote(kind)} has no counterpart{_ADVICE[kind]}")
        if "transform" in given:
            raise Unconvertible(f"{quote(kind)} has a `transform`, which is code")
        if kind == "python":
            code = (
                given.get("value")
                if is_file(given.get("value"))
                else self._value(given.get("value"))
            )
            return python_check(given, code, self.variables, self.folder, self.into)
        if kind == "context-faithfulness":
            check = self._faithful("contextTransform" in given)
            return check if kind == given["type"] else check | {"type": f"not-{check['type']}"}
        for option in sorted(given.keys() - _KNOWN_KEYS):
            self.tell(f"The option {quote(option)} of {quote(kind)} is left out")
        if kind == "assert-set":
            members = self.checks(listed(given.get("assert")), given.get("threshold", 1))
            if not members:
                raise Unconvertible("an `assert-set` lost its assertions")
            return members[0]
        check = self._positive(kind, self._value(given.get("value")), given.get("threshold"))
        return check if kind == given["type"] else check | {"type": f"not-{check['type']}"}

    def _faithful(self, is_retrieved: bool) -> dict[str, Any]:
        if is_retrieved:
            self.tell(
                "`context-faithfulness` became `faithful`, which has no `threshold`. It needs the "
                "target to give its `context`"
            )
            return {"type": "faithful"}
        if not (context := listed(self.variables.get("context") or None)):
            raise Unconvertible("`context-faithfulness` has no `context`")
        self.tell("`context-faithfulness` became `judge`, which has no `threshold`")
        sources = "\n\n".join(map(as_text, context))
        return {"type": "judge", "expected": f"Every fact that it states follows from:\n{sources}"}

    def _value(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self._value(item) for item in value]
        if is_file(value):
            return loaded(value, self.folder)
        if isinstance(value, str):
            return render_nunjucks(value, self.variables)
        return value

    def _positive(self, kind: str, value: Any, threshold: Any) -> dict[str, Any]:
        text = spelled(value)
        if kind == "is-json":
            schema = (
                resolve(parse_yaml(value, "is-json"))[0]
                if isinstance(value, str) and value
                else value
            )
            return {"type": "json", "literal": True, **({"schema": schema} if schema else {})}
        if kind == "word-count":
            self.tell("`word-count` became `length`, which counts Chinese and Japanese differently")
            bounds = value if isinstance(value, dict) else {"min": value, "max": value}
            return {**bounds, "type": "length", "unit": "words"}
        if kind == "g-eval" and isinstance(value, list):
            text = "\n".join(f"- {spelled(each)}" for each in value)
        if kind == "is-refusal":
            self.tell("`is-refusal` became `refusal`, which knows other phrases")
            return {"type": "refusal"}
        if kind == "equals" and isinstance(value, dict | list):
            return {"type": "json", "expected": as_text(value), "literal": True}
        if kind in ("equals", "starts-with"):
            name = "exact" if kind == "equals" else "starts_with"
            return {"type": name, "expected": text, "literal": True}
        if re.fullmatch("i?contains(-any|-all)?", kind):
            items = (
                value
                if isinstance(value, list)
                else next(csv.reader([text], skipinitialspace=True))
            )
            wanted = [spelled(i) if items is value else i.strip() for i in items if i != ""]
            name, case = kind.removeprefix("i").replace("-", "_"), not kind.startswith("i")
            expected = wanted if "-" in kind else text
            return {"type": name, "expected": expected, "case_sensitive": case, "literal": True}
        if kind == "regex":
            # In JavaScript `\d` and `\w` are ASCII, and `$` does not match before a last newline.
            pattern = _END_ANCHOR.sub(lambda found: found[1] or r"\Z", text)
            return {
                "type": "regex",
                "expected": ("(?a)" if re.search(r"\\[bdwBDW]", text) else "") + pattern,
            }
        if kind in _RUBRICS:
            if threshold is not None:
                self.tell(
                    f"The `threshold` of {quote(kind)} is left out: the judge passes or fails"
                )
            self.tell(f"{quote(kind)} became `judge`, which words its question differently")
            return {"type": "judge", "expected": _RUBRICS[kind].format(text)}
        if kind == "similar" and not isinstance(value, list):
            self.tell("`similar` became `semantic`: a judge rates the meaning, not an embedding")
            return {"type": "semantic", "expected": text, "above": threshold or 0.75}
        raise Unconvertible(f"{quote(kind)} has no counterpart")

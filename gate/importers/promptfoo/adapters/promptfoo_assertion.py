"""Runs Python assertions that were written for promptfoo, and reads their results as it does."""

import json
import math
import runpy
import sys
import textwrap
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import gate


class Python(gate.Check):
    """Either `code`, or the `function` of a `file`."""

    code: str = ""
    file: Path | None = None
    function: str = "get_assert"
    threshold: float | None = None
    negated: bool = False
    vars: dict[str, Any] = {}
    config: dict[str, Any] = {}

    def evaluate(self, exchange: gate.Exchange) -> gate.CheckResult:
        messages = exchange.messages
        prompt = messages[0]["content"] if len(messages) == 1 else json.dumps(messages)
        context = {"prompt": prompt, "vars": self.vars, "test": {"vars": self.vars}}
        assertion = _names_in(self.file)[self.function] if self.file else _compiled(self.code)
        try:
            passed, score, reason = self._read(
                assertion(exchange.text, context | {"config": self.config})
            )
        except Exception as error:
            return gate.CheckResult("fail", f"the assertion raised {error!r}", 0)
        return self.holds(passed != self.negated, reason, min(max(score, 0), 1))

    def _read(self, result: Any) -> tuple[bool, float, str]:
        reason = f"the assertion returned {result!r}"
        if isinstance(result, str):
            result = json.loads(result if result.startswith("{") else result.lower())
        if hasattr(result, "__dict__"):
            result = result.__dict__
        if isinstance(result, bool):
            return result, result, reason
        if not isinstance(result, dict):
            score = float(result)
            return score > 0 if self.threshold is None else score >= self.threshold, score, reason
        passed = bool(result["pass"] if "pass" in result else result["pass_"])
        score = float(result.get("score", passed))
        reaches = self.threshold is None or score >= self.threshold
        return passed and reaches, score, str(result.get("reason") or reason)

    @property
    def claim(self) -> str:
        name = f"{self.file.name}:{self.function}" if self.file else "its Python assertion"
        return f"{'fails' if self.negated else 'passes'} {name}"


@cache
def _names_in(file: Path) -> dict[str, Any]:
    sys.path.append(str(file.resolve().parent))
    return runpy.run_path(str(file))


@cache
def _compiled(code: str) -> Callable[[str, dict[str, Any]], Any]:
    body = code if "\n" in code.strip() or code.startswith("return ") else f"return {code}"
    names: dict[str, Any] = {"json": json, "math": math}
    exec(f"def main(output, context):\n{textwrap.indent(body, '    ')}", names)
    function: Callable[[str, dict[str, Any]], Any] = names["main"]
    return function

"""Reads the JSON that `promptfoo eval -o` writes."""

from typing import Any

import msgspec
from msgspec import Struct

from gate.model.options import AtLeastZero, NonNegative
from gate.model.replies import Reply
from gate.model.text import as_text, digest
from gate.tool_reports.results import (
    Attempt,
    BadReport,
    Report,
    Status,
    is_outage,
    moments_in,
    numbers_in,
)


class _Usage(Struct):
    prompt: AtLeastZero | None = None
    completion: AtLeastZero | None = None


class _Response(Struct, rename="camel"):
    output: Any = None
    cached: bool | None = None
    token_usage: _Usage | None = None


class _Grading(Struct, rename="camel"):
    passed: bool | None = msgspec.field(default=None, name="pass")
    reason: Any = ""
    component_results: "list[_Grading | None] | None" = None


class _TestCase(Struct):
    description: Any = None
    vars: dict[str, Any] | None = None
    assertions: Any = msgspec.field(default=None, name="assert")
    threshold: Any = None
    metadata: dict[str, Any] | None = None


class _Row(Struct, rename="camel"):
    success: bool
    test_case: _TestCase
    test_idx: int = 0
    # The pair of a prompt and a provider.
    prompt_idx: int = 0
    error: Any = None
    response: _Response | None = None
    grading_result: _Grading | None = None
    named_scores: dict[str, Any] | None = None
    cost: NonNegative | None = None
    latency_ms: NonNegative | None = None


class _Summary(Struct):
    results: list[_Row]
    timestamp: str = ""


class _Output(Struct):
    results: _Summary


def read_promptfoo(content: bytes) -> Report:
    try:
        summary = msgspec.json.decode(content, type=_Output).results
    except msgspec.ValidationError as error:
        raise BadReport(f"is JSON, but not promptfoo's ({error})") from None
    except (msgspec.DecodeError, UnicodeError) as error:
        raise BadReport(f"is cut off, or is no JSON ({error})") from None
    except RecursionError:
        raise BadReport("is nested too deep") from None
    # Rows come in the order in which they ended. Those of one definition are its `--repeat`s.
    numbers: dict[str, dict[str, int]] = {}
    attempts = []
    for row in sorted(summary.results, key=lambda row: (row.test_idx, row.prompt_idx)):
        test = row.test_case
        variables = {k: v for k, v in (test.vars or {}).items() if not k.startswith("_")}
        given = ", ".join(f"{name}={as_text(value)}" for name, value in sorted(variables.items()))
        title = as_text(test.description or "")
        definition = digest([variables, test.assertions, test.threshold])
        twins = numbers.setdefault(name := title or given or "test", {})
        number = twins.setdefault(definition, len(twins) + 1)
        # By position, since the labels of a prompt and a model change with the very edits to gate.
        column = f" [column {row.prompt_idx + 1}]" if row.prompt_idx > 0 else ""
        status, reason = _outcome(row)
        attempts.append(
            Attempt(
                id=name + (f" #{number}" if number > 1 else "") + column,
                status=status,
                reason=reason,
                category=as_text((test.metadata or {}).get("category") or "").strip(),
                title=title,
                parameters=definition + column,
                is_data=True,
                numbers=numbers_in((row.named_scores or {}).items()),
                input=given,
                reply=_reply(row),
            )
        )
    return Report(attempts, moments_in([summary.timestamp]))


def _outcome(row: _Row) -> tuple[Status, str]:
    if row.response and row.response.cached:
        return "error", "promptfoo answered from its cache. Run it with `--no-cache`"
    if row.success:
        return "pass", ""
    grading = row.grading_result or _Grading()
    parts = [each for each in grading.component_results or () if each and each.passed is False]
    overall = as_text(row.error or grading.reason or "promptfoo gave no reason")
    reasons = [as_text(each.reason) for each in parts] or [overall]
    # A grader that is down does not undo what another assertion found.
    real = [reason for reason in reasons if not is_outage(reason)]
    if not real:
        return "error", reasons[0]
    return "fail", real[0] if is_outage(overall) else overall


def _reply(row: _Row) -> Reply:
    response = row.response or _Response()
    usage = response.token_usage or _Usage()
    return Reply(
        "" if response.output is None else as_text(response.output),
        input_tokens=usage.prompt,
        output_tokens=usage.completion,
        # It writes 0 for a model whose price it does not know.
        cost_usd=row.cost or None,
        latency_s=(row.latency_ms or 0) / 1000,
    )

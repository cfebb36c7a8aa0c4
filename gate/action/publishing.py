"""Tells GitHub the result: outputs, summary, annotations, the comment and the drift issue."""

import json
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from gate.action.inputs import Inputs
from gate.github import workflow
from gate.github.acceptances import packed
from gate.github.api import GitHub
from gate.github.commits import RemoteRevision
from gate.github.threads import (
    marker_for,
    publish_comment,
    publish_drift,
    publish_suggestions,
    suggestions_for,
)
from gate.github.workflow import Event
from gate.model.errors import GitHubError
from gate.model.result import Result
from gate.model.snapshots import Acceptance
from gate.model.text import quote
from gate.project.checkouts.checkout import Checkout
from gate.project.files.paths import shown
from gate.reports.causes import evidence_for, suggestion_text
from gate.reports.comment import MAX_BYTES, render_comment
from gate.reports.failures import failures
from gate.reports.job_summary import render_job_summary
from gate.reports.markdown import labelled
from gate.reports.sentences import all_notes, headline
from gate.session import run_folder
from gate.session.run_folder import FinishedRun


def publish(
    finished: FinishedRun, inputs: Inputs, event: Event, github: GitHub, env: Mapping[str, str]
) -> None:
    result = finished.result
    regressed = dict.fromkeys([*result.having("regression"), *result.metrics_having("regression")])
    outputs = {
        "verdict": result.verdict,
        "pass-rate": "" if result.pass_rate is None else f"{result.pass_rate:.4f}",
        "regressions": json.dumps(list(regressed) if result.verdict == "regression" else []),
        "result": shown(Path(inputs.out, run_folder.RESULT)),
        "report": shown(Path(inputs.out, run_folder.REPORT)),
    }
    workflow.set_outputs(env, outputs)
    workflow.add_summary(env, render_job_summary(result, finished.trials))
    if not inputs.shard:
        suggested = _suggest(result, inputs, event, github)
        comment = render_comment(result, finished.trials, True) if suggested else finished.report
        post(_with_offer(comment, finished, event, env), result, inputs, event, github, env)
        _annotate(finished)


def _with_offer(comment: str, finished: FinishedRun, event: Event, env: Mapping[str, str]) -> str:
    """Returns the comment with what `/gate accept` would accept, if there is room for that."""
    job = env.get("GITHUB_RUN_ID", "")
    if not (finished.acceptable and event.head_commit and job.isdecimal()):
        return comment
    offer = packed(Acceptance(event.head_commit, int(job), finished.acceptable))
    return f"{offer}\n{comment}" if len(offer) + len(comment.encode()) <= MAX_BYTES else comment


def _suggest(result: Result, inputs: Inputs, event: Event, github: GitHub) -> bool:
    """Whether a proven patch now stands on the pull request's lines. Never raises."""
    number, commit = event.pull_request, event.head_commit
    judged = result.verdict not in ("inconclusive", "skipped")
    if not (number and commit and inputs.explain and inputs.comment != "never" and judged):
        return False
    fix = result.explanation.fix if result.explanation and not result.ok else None
    try:
        suggestions, opening = [], ""
        if fix:
            patch = Path(fix.file).read_bytes().decode(errors="surrogateescape")
            head = RemoteRevision(github, "the pull request", commit)
            suggestions = suggestions_for(patch, partial(head.file_at, commit))
            opening = suggestion_text(result.name, fix, len(suggestions))
        publish_suggestions(github, number, commit, opening, _marker(inputs), suggestions)
    except (GitHubError, LookupError, TypeError) as error:
        if fix:
            text = f"The patch was not offered as a suggestion: {error}. It is in the comment."
            workflow.annotate("warning", text, title="gate")
        return False
    return bool(suggestions)


def config_name(inputs: Inputs) -> str:
    return Checkout(Path(), {}).name_of(Path(inputs.config))


def _marker(inputs: Inputs) -> str:
    return marker_for(config_name(inputs))


def post(
    report: str,
    result: Result | None,
    inputs: Inputs,
    event: Event,
    github: GitHub,
    env: Mapping[str, str],
) -> None:
    """Posts or updates the comment, or the drift issue. Never raises: a comment that cannot be
    posted must not change the exit code.

    With no result, the report is of an error, and only replaces a comment that is now stale.
    """
    config, marker = config_name(inputs), _marker(inputs)
    if run_id := env.get("GITHUB_RUN_ID"):
        repository = f"{env.get('GITHUB_SERVER_URL', '')}/{env.get('GITHUB_REPOSITORY')}"
        run_url = f"{repository}/actions/runs/{run_id}"
        commit = f"commit {event.head_commit[:7]} · " if event.head_commit else ""
        report += f"\n<sub>{quote(config)} · {commit}[the whole report]({run_url})</sub>\n"
    try:
        if event.pull_request and inputs.comment != "never":
            create = result is not None and (inputs.comment == "always" or _is_news(result))
            publish_comment(github, event.pull_request, marker, report, create)
        elif event.scheduled and result and result.verdict in ("regression", "pass"):
            title = f"The scheduled gate found a regression ({config})"
            publish_drift(github, marker, title, report, result.verdict == "regression")
    except (GitHubError, LookupError, TypeError) as error:
        what, scope = ("comment", "pull-requests") if event.pull_request else ("issue", "issues")
        remedy = (
            f"It needs `{scope}: write`, which a fork's token lacks. "
            "The report is in the job summary."
        )
        workflow.annotate("warning", f"The {what} was not posted: {error}. {remedy}", title="gate")


def _is_news(result: Result) -> bool:
    changed = bool(result.usage_shifts) or any(
        case.change in ("broken", "fixed") or case.answer_changed for case in result.cases
    )
    unguarded = any(not each.guarded for each in result.audit.sentences) if result.audit else False
    warned = any(note.warning for note in all_notes(result))
    return result.verdict != "pass" or changed or unguarded or warned


def _annotate(finished: FinishedRun) -> None:
    result = finished.result
    if result.verdict != "pass" or not result.ok:
        text = f"{headline(result)}. {result.unsaved}" if result.unsaved else headline(result)
        workflow.annotate("warning" if result.ok else "error", text, title="gate")
    for note in [note for note in all_notes(result) if note.warning][:4]:
        workflow.annotate("warning", note.text, title="gate")
    causes = result.explanation.causes if result.explanation else ()
    edits = [(edit, cause) for cause in causes for edit in cause.edits if edit.file][:3]
    for edit, cause in edits:
        title = "This edit caused the drop"
        line = edit.line or 1
        workflow.annotate("error", evidence_for(cause), file=edit.file, line=line, title=title)
    groups = failures(result, finished.trials)
    failed = [each for kind, group in groups.items() if kind != "with errors" for each in group]
    blocking = [
        each for each in failed if result.categories[each.case.category].status == "regression"
    ]
    for failure in (
        blocking[: workflow.MAX_ANNOTATIONS - 1 - len(edits)]
        if result.verdict == "regression"
        else ()
    ):
        case = failure.case
        title = f"{case.id}: {failure.tally}"
        workflow.annotate(
            "error", labelled(failure.details), file=case.file, line=case.line, title=title
        )

"""What a change does to the rules and the history of its base, told in notes."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from msgspec import structs

from gate.inputs.config import target_settings
from gate.inputs.fingerprints import fingerprint
from gate.inputs.options import fields_of
from gate.model.errors import GateError
from gate.model.metrics import figure
from gate.model.policy import Policy
from gate.model.result import Note
from gate.model.revision import Revision
from gate.model.snapshots import Snapshot
from gate.model.text import listing, percent, quote
from gate.pipeline.checkout import CommitCheckout
from gate.pipeline.commit_target import control_in
from gate.pipeline.project import Project
from gate.verdict.lineage import Lineage, in_order, name_of
from gate.verdict.marks import resets_of
from gate.verdict.series import PASS_RATES

# They can move a verdict, but describe the target, so the change's own values are used.
_TARGET_KEYS = ("type", "base_url", "price", "timeout_s")


def config_edits(
    project: Project, base: CommitCheckout, config: Path, policy: Policy, history: str | None
) -> Iterator[Note]:
    """`config`, `policy` and `history` are the base's."""
    edited = [
        key for key in fields_of(Policy) if getattr(policy, key) != getattr(project.config, key)
    ]
    if history not in (None, os.path.relpath(project.history.absolute(), project.workspace.root)):
        edited.append("history")
    if edited:
        text = f"This change edits {listing(edited, 20)} in the config."
        yield Note(f"{text} It was judged by the values on {quote(base.revision.name)}.", True)
    before, now = (
        target_settings(f, project.overrides, "defaults") for f in (config, project.file)
    )
    if before != now:
        yield Note("This change edits `defaults`, and so the checks of the cases.", True)
    old, new = (target_settings(file, project.overrides) for file in (config, project.file))
    if keys := [f"target.{key}" for key in _TARGET_KEYS if old.get(key) != new.get(key)]:
        kinds = [quote(str(each.get("type"))) for each in (old, new)]
        swap = f" The target was of type {kinds[0]}, and is now {kinds[1]}." * (
            kinds[0] != kinds[1]
        )
        yield Note(
            f"This change edits {listing(keys)}.{swap} "
            "Make sure that it still measures what you ship.",
            True,
        )


def history_edits(own: list[Snapshot], committed: list[Snapshot], base: str) -> Iterator[Note]:
    known = {run.id for run in committed}
    if not _same([run for run in own if run.id in known or not run.accepted], committed):
        text = f"This change's history differs from that on {quote(base)}"
        yield Note(f"{text}, which is the one that counts.", True)


def behind_note(base: Revision, fork: Revision | None) -> Note:
    """`fork` is the commit whose history was used instead of the base's, if one was."""
    text = f"This branch is behind {quote(base.name)}"
    if fork:
        return Note(
            f"{text}, so it was compared with {quote(fork.name)}, where it began. "
            "Update the branch to compare it with the newest."
        )
    return Note(f"{text}, and may lack what that has gained. Update the branch.", True)


def proposed_acceptances(
    own: list[Snapshot],
    history: list[Snapshot],
    lineage: Lineage | None,
    project: Project,
    base: CommitCheckout,
) -> tuple[list[Snapshot], list[Note]]:
    """The change's accepted drops that count, given the base's history and its lineage."""
    known = {run.id for run in history}
    accepted = [run for run in in_order(own) if run.accepted and run.id not in known]
    if not accepted:
        return [], []
    last, again = accepted[-1], "so it does not count. Run `gate record --accept` again."
    text = f"The drop accepted as {quote(last.accepted, 200)}"
    if lineage and last.id in lineage.acceptances:
        return [], [Note(f"{text} was merged once and then undone, {again}", True)]
    is_for_this = any(run.fingerprint == project.fingerprint for run in accepted)
    if not (is_for_this or _has_moved_on(base, project, _started_from(last, own, history))):
        return [], [Note(f"{text} was for another prompt or model, {again}", True)]
    return accepted, [
        _acceptance(run, lineage.line[-1] if lineage else None) for run in accepted[-3:]
    ]


def _has_moved_on(base: CommitCheckout, project: Project, start: Snapshot | None) -> bool:
    """Once the base's target has changed too, the merged one is neither side's, and then only the
    size of the drop can be held to."""
    with suppress(GateError):
        if start:
            return (
                fingerprint(control_in(base, project, project.overrides).target)
                != start.fingerprint
            )
    return False


def _started_from(run: Snapshot, own: list[Snapshot], history: list[Snapshot]) -> Snapshot | None:
    """The newest of the base's runs that a run on the branch descends from."""
    parents = run.parents[:1]
    for each in reversed(in_order([*own, *history])):
        if (name_of(each),) == parents:
            if any(each is known for known in history):
                return each
            parents = each.parents[:1]
    return None


def _acceptance(accepted: Snapshot, baseline: Snapshot | None) -> Note:
    drops, suite = [], accepted.suite or {}
    covered = {suite[i].category for i in accepted.waived if i in suite}
    covered.update(resets_of(PASS_RATES, accepted, baseline) if baseline else ())
    for name, old in baseline.results.items() if baseline else ():
        new = accepted.results[name].pass_rate if name in accepted.results else None
        if name in covered and old.pass_rate is not None and (new is None or new < old.pass_rate):
            now = "gone" if new is None else percent(new)
            drops.append(f"{quote(name, 60)} {percent(old.pass_rate)} → {now}")
    for name, then in baseline.metrics.items() if baseline else ():
        if (metric := accepted.metrics.get(name)) and metric.reset and then.mean is not None:
            now = "gone" if metric.mean is None else figure(metric.mean)
            drops.append(f"{quote(name, 60)} {figure(then.mean)} → {now}")
    figures = f" ({', '.join(drops[:10])})" if drops else ""
    reason = quote(accepted.accepted, 500)
    return Note(f"This change accepts a new baseline{figures}. Its reason: {reason}", True)


def _same(ours: list[Snapshot], theirs: list[Snapshot]) -> bool:
    """Runs share their lists of cases, so each pair of lists is compared once."""
    if len(ours) != len(theirs):
        return False
    pairs = list(zip(ours, theirs, strict=True))
    suites = {(id(a.suite), id(b.suite)): (a.suite, b.suite) for a, b in pairs}
    return all(a == b for a, b in suites.values()) and all(
        a == structs.replace(b, suite=a.suite) for a, b in pairs
    )

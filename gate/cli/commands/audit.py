"""`gate audit`: which sentences of the prompt could go, and no case would notice."""

from argparse import Namespace
from pathlib import Path
from typing import NamedTuple

from gate.audit import files as audit_files
from gate.audit.auditor import Auditor, AuditPlan, plan_audit
from gate.audit.drafts import CALLS_A_DRAFT, Drafter, drafting_model
from gate.audit.sampler import VariantSampler
from gate.cli import console
from gate.cli.commands import project_of
from gate.model.explanation import Audit
from gate.model.target import Target
from gate.model.text import counted
from gate.output import redacted_record, write_text
from gate.pipeline.load import load
from gate.pipeline.start import make_plan
from gate.project.checkouts.differences import Differences
from gate.project.checkouts.repository import local_repository, usual_history_branch
from gate.project.files.paths import shown
from gate.project.setup import RunOptions, Setup
from gate.reports.audit import audit_headline, audit_lines
from gate.reports.page import render_audit_page
from gate.reports.sentences import dollars
from gate.reports.terminal import wrapped
from gate.session.costs import cost_of_a_trial
from gate.session.pool import Progress, side_by_side
from gate.session.run_folder import reserved, write_record
from gate.session.session import INTERRUPTED, open_session, run_to_end
from gate.verdict.plan import Plan

# The exit codes whose colours the marks take.
_COLOURS = {"unguarded": 1, "untested": 3}


class _Drafts(NamedTuple):
    """What came of `--suggest`."""

    kept: int = 0
    text: str = ""
    # The sentences that it did not get through, and why.
    unfinished: int = 0
    obstacle: str = ""


def main(arguments: Namespace) -> int:
    project, out = project_of(arguments), Path(arguments.out)
    writer = drafting_model(project) if arguments.suggest else None
    options = RunOptions("check", out, resume=arguments.resume)
    branch = usual_history_branch(project.file, project.history)
    with local_repository(project.file, arguments.base, branch) as repository, reserved(out):
        setup = load(options, project, repository)
        check = make_plan(setup, Differences(setup))
        plan = plan_audit(setup, check)
        if plan.positions:
            console.say(wrapped(_cost(setup, check, plan, arguments.suggest)))
        if not options.resume:
            (out / audit_files.CALLS).unlink(missing_ok=True)
        with console.progress() as progress:
            audit, drafts = run_to_end(_run(setup, plan, writer, progress))
        audit = redacted_record(audit)
        write_record(out / audit_files.AUDIT, audit)
        write_text(out / audit_files.PAGE, render_audit_page(audit, project.name))
        if drafts.kept:
            write_text(out / audit_files.DRAFTS, drafts.text)
    _print(audit, drafts if writer else None, out)
    return 3 if audit.count(None) or drafts.unfinished else 0


async def _run(
    setup: Setup, plan: AuditPlan, writer: Target | None, progress: Progress
) -> tuple[Audit, _Drafts]:
    project = setup.project
    cases = list(plan.cases.values()) if plan.positions else []
    async with open_session(project, cases, progress, setup.policy) as session:
        store = session.store(setup.options.out / audit_files.CALLS)
        if writer and cases and not session.judge:
            await session.open_judge()
        if session.judge:
            session.judge.finished = store
        sampler = VariantSampler(setup, plan.variants, session, progress, store)
        auditor = Auditor(setup, plan, session, sampler)
        await auditor.run()
        marks = zip(plan.positions, auditor.audit.sentences, strict=True)
        unguarded = [position for position, each in marks if each.guarded is False]
        if not (writer and unguarded):
            return auditor.audit, _Drafts()
        if auditor.audit.obstacle == INTERRUPTED:
            return auditor.audit, _Drafts(unfinished=len(unguarded), obstacle=INTERRUPTED)
        caller = session.judge or await sampler.open(writer)
        drafter = Drafter(project, plan.variants, sampler, caller, auditor.search.spellings)
        halted = await session.supervised(side_by_side(unguarded, drafter.draft, 1))
        unfinished = len(unguarded) - len(drafter.finished)
        drafts = _Drafts(len(drafter.kept), drafter.text, unfinished, halted or drafter.error)
        return auditor.audit, drafts


def _cost(setup: Setup, check: Plan, plan: AuditPlan, suggest: bool) -> str:
    text = f"Auditing {plan.subject} with {counted(len(plan.cases), 'case')}"
    text += f" takes about {plan.trials:,} trials"
    if check.baseline and (each_usd := cost_of_a_trial(check.baseline.latest)):
        text += f", or {dollars(plan.trials * each_usd)} going by the baseline"
    text += f". Each draft takes about {CALLS_A_DRAFT} calls more" if suggest else ""
    budget = setup.project.config.budget
    limits = [
        budget.calls and counted(budget.calls, "call"),
        budget.cost_usd and f"${budget.cost_usd:g}",
        budget.time_s and f"{budget.time_s:g} s",
    ]
    if allowed := " or ".join(limit for limit in limits if limit):
        return f"{text}. The budget ends it at {allowed}."
    return f"{text}. `--set budget.calls=N` caps it."


def _print(audit: Audit, drafts: _Drafts | None, out: Path) -> None:
    for text, mark in audit_lines(audit):
        console.say(text, exit_code=_COLOURS.get(mark))
    lines = []
    if drafts and (unguarded := audit.count(False)):
        kept = f"{drafts.kept} of {counted(unguarded, 'unguarded sentence')} got a draft that works"
        lines.append(kept + f": {shown(out / audit_files.DRAFTS)}" if drafts.kept else f"{kept}.")
        if drafts.unfinished:
            lines.append(f"Drafting did not finish for {drafts.unfinished}: {drafts.obstacle}.")
    if audit.count(None) or (drafts and drafts.unfinished):
        lines.append("To go on from here, run the same command with `--resume`.")
    lines.append(f"Page: {shown(out / audit_files.PAGE)}")
    console.say("\n" + "\n".join(map(wrapped, lines)) + "\n")
    is_clear = audit.count(True) == len(audit.sentences)
    console.say(audit_headline(audit), exit_code=0 if is_clear else 3)

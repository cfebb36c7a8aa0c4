"""`gate audit`: which sentences of the prompt could go, and no case would notice."""

from argparse import Namespace
from pathlib import Path

from gate.audit import files as audit_files
from gate.audit.auditor import Auditor, AuditPlan, plan_audit
from gate.audit.sampler import VariantSampler
from gate.cli import console
from gate.cli.arguments import MAX_CASES
from gate.cli.commands import project_of
from gate.generate import summary
from gate.generate.author import author_of
from gate.generate.generator import TRIALS_A_PASSAGE, Generated, Generator
from gate.generate.sources import Sources
from gate.generate.suite_file import add_cases
from gate.model.explanation import Audit
from gate.model.text import counted
from gate.output import redacted_record, write_text
from gate.pipeline.load import load
from gate.pipeline.start import make_plan
from gate.project.checkouts.differences import Differences
from gate.project.checkouts.repository import local_repository, usual_history_branch
from gate.project.files.paths import shown
from gate.project.project import Project
from gate.project.setup import RunOptions, Setup
from gate.reports.audit import audit_headline, audit_lines
from gate.reports.page import render_audit_page
from gate.reports.sentences import dollars
from gate.reports.terminal import wrapped
from gate.session.costs import budget_sentence, cost_of_a_trial
from gate.session.pool import Progress
from gate.session.run_folder import reserved, write_record
from gate.session.session import INTERRUPTED, open_session, run_to_end
from gate.verdict.plan import Plan

# The exit codes whose colours the marks take.
_COLOURS = {"unguarded": 1, "untested": 3}


def main(arguments: Namespace) -> int:
    project, out = project_of(arguments), Path(arguments.out)
    author = author_of(project) if arguments.suggest else None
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
            audit, drafts = run_to_end(_run(setup, plan, bool(author), progress))
        audit = redacted_record(audit)
        write_record(out / audit_files.AUDIT, audit)
        write_text(out / audit_files.PAGE, render_audit_page(audit, project.name))
        if author and drafts.kept:
            (out / audit_files.DRAFTS).unlink(missing_ok=True)
            add_cases(out / audit_files.DRAFTS, drafts, project, author.label)
    _print(audit, drafts if author else None, project, out)
    return 3 if audit.count(None) or drafts.obstacle else 0


async def _run(
    setup: Setup, plan: AuditPlan, suggest: bool, progress: Progress
) -> tuple[Audit, Generated]:
    project = setup.project
    cases = list(plan.cases.values()) if plan.positions else []
    async with open_session(project, cases, progress, setup.policy) as session:
        store = session.store(setup.options.out / audit_files.CALLS)
        if session.judge:
            session.judge.finished = store
        sampler = VariantSampler(setup, plan.variants, session, progress, store)
        auditor = Auditor(setup, plan, session, sampler)
        await auditor.run()
        marks = zip(plan.positions, auditor.audit.sentences, strict=True)
        unguarded = {position for position, each in marks if each.guarded is False}
        if not (suggest and unguarded):
            return auditor.audit, Generated()
        if auditor.audit.obstacle == INTERRUPTED:
            return auditor.audit, Generated(obstacle=INTERRUPTED)
        sources = Sources(project, {})
        generator = Generator(setup, sources, session, store)
        passages = [each for each in sources.passages if each.position in unguarded]
        await generator.run(passages, MAX_CASES, {})
        return auditor.audit, generator.found


def _cost(setup: Setup, check: Plan, plan: AuditPlan, suggest: bool) -> str:
    text = f"Auditing {plan.subject} with {counted(len(plan.cases), 'case')}"
    text += f" takes about {plan.trials:,} trials"
    if check.baseline and (each_usd := cost_of_a_trial(check.baseline.latest)):
        text += f", or {dollars(plan.trials * each_usd)} going by the baseline"
    text += f". Drafts take about {TRIALS_A_PASSAGE} more a sentence" if suggest else ""
    return f"{text}. {budget_sentence(setup.project)}"


def _print(audit: Audit, drafts: Generated | None, project: Project, out: Path) -> None:
    for text, mark in audit_lines(audit):
        console.say(text, exit_code=_COLOURS.get(mark))
    lines: list[str] = []
    if drafts and (unguarded := audit.count(False)):
        guarded = len({each.draft.point.passage for each in drafts.kept})
        kept = f"{guarded} of {counted(unguarded, 'unguarded sentence')} got a draft that works"
        lines += summary.tally(drafts, project)
        lines.append(kept + f": {shown(out / audit_files.DRAFTS)}" if guarded else f"{kept}.")
        if drafts.obstacle:
            left = unguarded - len(drafts.finished)
            lines.append(f"Drafting did not finish for {left}: {drafts.obstacle}.")
    if audit.count(None) or (drafts and drafts.obstacle):
        lines.append("To go on from here, run the same command with `--resume`.")
    lines.append(f"Page: {shown(out / audit_files.PAGE)}")
    console.say("\n" + "\n".join(map(wrapped, lines)) + "\n")
    is_clear = audit.count(True) == len(audit.sentences)
    console.say(audit_headline(audit), exit_code=0 if is_clear else 3)

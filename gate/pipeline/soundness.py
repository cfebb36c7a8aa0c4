"""Warns of a suite that cannot do its job: once for each kind of flaw, with the line to paste."""

from collections.abc import Iterator, Mapping

from gate.checks.choice import Choice
from gate.inputs.choices import option_columns
from gate.inputs.documents import is_table
from gate.inputs.layouts import columns_line
from gate.inputs.options import plain_name
from gate.inputs.prompts import Script, names_used
from gate.model.cases import Case
from gate.model.counts import Counts
from gate.model.suite import ids_by_category
from gate.model.text import as_json, as_text, counted, listing, quote
from gate.pipeline.project import Project
from gate.pipeline.self_test import SelfTest
from gate.pipeline.weak_cases import Kind, Prober, Weakness, sought_texts
from gate.targets.chat_model import ChatModel
from gate.targets.http_service import Http

_TRUTHS = ("ground_truth", "ground_truths")


async def flaws(
    project: Project, scripts: dict[str, Script], counts: Mapping[str, Counts]
) -> list[str]:
    """`counts` are those of the baseline, or of the run that is to become it."""
    answers = frozenset(text.lower() for case in project.cases for *_, text in sought_texts(case))
    prober = Prober(SelfTest(scripts, None), answers)
    found: dict[Kind, list[Weakness]] = {}
    for case in project.cases:
        has_passed = case.id in counts and counts[case.id].passes > 0
        if each := await prober.weakness(case, has_passed):
            found.setdefault(each.kind, []).append(each)
    return [
        *(_told(found[kind], project) for kind in Kind if kind in found),
        *_unused_columns(project, scripts),
        *_unasked_inputs(project),
        *_never_passing(project, counts),
    ]


def _told(found: list[Weakness], project: Project) -> str:
    first, cases = found[0], counted(len(found), "case")
    example = f"{quote(first.case.id)} at {first.case.place}"
    expected, evidence = quote(first.expected, 60), quote(first.evidence)
    match first.kind:
        case Kind.LETTER:
            # As a default, `choice` would refuse every answer that is no letter.
            is_all = len(found) == len(project.cases)
            return (
                f"A wrong option would pass {cases}, such as {example}: {evidence} has the letter "
                f"{expected}. Give "
                + ("the config `defaults: {match: choice}`." if is_all else "each `match: choice`.")
            )
        case Kind.FRAGMENT:
            return (
                f"A wrong answer would pass {cases}, such as {example}: {evidence} contains "
                f"{expected}. To match whole words and numbers, give each `match: phrase`, or the "
                "config `defaults: {match: phrase}`."
            )
        case Kind.EMPTY:
            return (
                f"An empty reply would pass {cases}, such as {example}. Say what a right reply "
                "has with `expected`, or at least add to their checks `{type: length, min: 1}`."
            )
        case Kind.ECHO:
            ids = listing([each.case.id for each in found], 3)
            return (
                f"A reply that only repeats the question would pass {ids}: {cases} in all. Expect "
                "something that the question does not say, or give each `match: exact`."
            )
        case Kind.LONG:
            judge = "" if project.config.judge else ", and `judge: {type: openai, model: ...}`"
            return (
                f"Hardly any reply could pass {cases}, such as {example}, which needs {expected} "
                "word for word. To compare the meaning, give each `match: semantic`, or the config "
                f"`defaults: {{match: semantic}}`{judge}."
            )
        case Kind.CONTRADICTORY:
            return (
                f"No reply could pass {cases}, such as {example}: one that has {expected} fails, "
                f"as it {first.evidence}. Remove one of the two checks."
            )


def _unused_columns(project: Project, scripts: dict[str, Script]) -> Iterator[str]:
    """Only for a target that is all templates: an agent's code may read any variable."""
    target, columns = project.config.target, project.config.columns
    if not isinstance(target, ChatModel | Http):
        return
    used = names_used(target) | {"attachments", "session_id"}
    declared = set(map(plain_name, columns.vars))
    unused: dict[str, list[Case]] = {}
    for case in project.cases:
        if not (unnamed := case.vars.keys() - used):
            continue
        is_choice = any(isinstance(check, Choice) for check in case.checks)
        options = option_columns(frozenset(unnamed) - declared)
        # An importer or `gate add` may have written a variable into the input or a check.
        written = "" if is_table(case.place) and not options else _written(case, scripts[case.id])
        for name, value in case.vars.items():
            is_there = name not in unnamed or value in ("", None, [], {})
            if not (is_there or (is_choice and name in options) or _spelled(value) in written):
                unused.setdefault(name, []).append(case)
    if not unused:
        return
    names, first = list(unused), next(iter(unused.values()))[0]
    count = len({case.id for cases in unused.values() for case in cases})
    text = (
        f"{listing(names)} {'reaches' if len(names) == 1 else 'reach'} no prompt in "
        f"{counted(count, 'case')}, such as at {first.place}."
    )
    truth = next((name for name in _TRUTHS if name in unused), None)
    if truth and not columns.expected:
        rest = [name for name in names if name != truth]
        line = columns_line(columns, [*rest, "answer"], expected=truth)
        yield f"{text} If {quote(truth)} is the right answer, say so in the config: {line}."
        return
    shown = [name for name in names if name.isidentifier()][:1]
    tags = "\\n\\n".join(f"{{{{ {name} }}}}" for name in (*shown, "input"))
    prompt = quote(f'prompt: "{tags}"', 500)
    yield (
        f"{text} Use what the model needs in the target, as in {prompt}. List what is only for "
        f"people in the config: {columns_line(columns, names)}."
    )


def _written(case: Case, script: Script) -> str:
    return as_text([script, [check.claim for check in case.checks]])


def _spelled(value: object) -> str:
    """As it stands inside JSON text."""
    return as_json(as_text(value))[1:-1]


def _unasked_inputs(project: Project) -> Iterator[str]:
    if "input" in names_used(project.config.target):
        return
    if cases := [
        c for c in project.cases if any(t.input and isinstance(t.input, str) for t in c.turns)
    ]:
        yield (
            f"The input of {counted(len(cases), 'case')} reaches no prompt, such as at "
            f"{cases[0].place}. Put `{{{{ input }}}}` in `target.prompt`."
        )


def _never_passing(project: Project, counts: Mapping[str, Counts]) -> Iterator[str]:
    hopeless = {}
    for name, ids in ids_by_category(project.suite).items():
        measured = [i for i in ids if i in counts and counts[i].trials]
        if measured and not any(counts[i].passes for i in measured):
            hopeless[name] = measured
    if hopeless:
        ids = [i for each in hopeless.values() for i in each]
        yield (
            f"The baseline of {listing([*hopeless])} is 0%, so no drop can show there: "
            f"{counted(len(ids), 'case')} never passed, such as {quote(ids[0])}. If the replies "
            "are right but worded differently, let a judge compare the meaning: "
            "`defaults: {match: semantic}`."
        )

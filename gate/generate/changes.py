"""Cases whose passage has changed since they were written, and the patch that renews them."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from difflib import SequenceMatcher
from heapq import nlargest
from pathlib import Path
from typing import NamedTuple

import yaml

from gate.audit.guards import likeness
from gate.audit.variants import plain
from gate.explain.patches import diff_of
from gate.generate.author import Draft
from gate.generate.sources import Passage
from gate.model.cases import Case
from gate.project.checkouts.checkout import Checkout, rewritten
from gate.project.checkouts.sources import read_file
from gate.project.files.paths import format_of, read_text

_ALIKE = 0.5
_CANDIDATES = 5


class Stale(NamedTuple):
    # By the passage that has taken the place of theirs.
    changed: dict[Passage, list[Case]]
    # Those for which none has.
    orphans: list[Case]


def stale_cases(cases: Iterable[Case], passages: Sequence[Passage]) -> Stale:
    """Returns the cases whose `source` is in a file of these passages, and no longer stands."""
    standing, files = {plain(each.text) for each in passages}, {each.file for each in passages}
    sourced = [(case, case.source) for case in cases if case.source and case.source.text.strip()]
    covered = {plain(source.text) for _, source in sourced}
    free = {at: each for at, each in enumerate(passages) if plain(each.text) not in covered}
    lost: dict[str, list[Case]] = defaultdict(list)
    for case, source in sourced:
        if source.file in files and plain(source.text) not in standing:
            lost[source.text].append(case)
    scores = likeness({text: text for text in lost}, {at: each.text for at, each in free.items()})
    stale = Stale(defaultdict(list), [])
    for text, group in lost.items():
        near = nlargest(_CANDIDATES, scores[text], key=scores[text].__getitem__)
        ratios = {at: SequenceMatcher(None, text, free[at].text).ratio() for at in near}
        if ratios and ratios[best := max(near, key=ratios.__getitem__)] >= _ALIKE:
            stale.changed[free[best]] += group
        else:
            stale.orphans.extend(group)
    return stale


def answers_patch(cases: Iterable[Case], answers: Mapping[str, Draft], workspace: Checkout) -> str:
    """Returns the patch that gives the cases their new `expected` and `source`, and changes nothing
    else. Only a YAML file in the repository can be patched."""
    by_file: dict[Path, dict[int, Draft]] = defaultdict(dict)
    for case in cases:
        file = Path(case.place.file).resolve()
        is_inside = file.is_relative_to(workspace.root.resolve())
        if case.id in answers and is_inside and format_of(file) in (".yaml", ".yml"):
            by_file[file][case.place.line] = answers[case.id]
    diffs = []
    for file, drafts in by_file.items():
        text, old = read_text(file), read_file(file)
        assert old
        new = rewritten(old, text, _with_answers(text, drafts))
        diffs.append(diff_of(workspace.name_of(file), old, new))
    return "".join(diffs)


def _with_answers(text: str, drafts: Mapping[int, Draft]) -> str:
    """Returns the file's text with new values for the cases that start at these lines."""
    edits = []
    for document in yaml.compose_all(text, yaml.SafeLoader):
        listed = _member(document, "cases") or document
        for row in listed.value if isinstance(listed, yaml.SequenceNode) else [listed]:
            draft, expected = drafts.get(row.start_mark.line + 1), _member(row, "expected")
            if draft and expected and (source := _member(_member(row, "source"), "text")):
                edits += [(expected, draft.point.answer), (source, draft.point.passage.text)]
    for node, value in sorted(edits, key=lambda edit: -edit[0].start_mark.index):
        start = node.start_mark.index
        end = start + len(text[start : node.end_mark.index].rstrip())
        text = text[:start] + json.dumps(value, ensure_ascii=False) + text[end:]
    return text


def _member(node: yaml.Node | None, key: str) -> yaml.Node | None:
    pairs = node.value if isinstance(node, yaml.MappingNode) else ()
    return next((value for name, value in pairs if name.value == key), None)

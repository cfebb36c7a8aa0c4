"""What `validate` can know of a team's own tests without running them."""

from collections.abc import Sequence
from dataclasses import replace

from gate.model.cases import Case, Turn
from gate.model.own_tests import OwnTestsTarget
from gate.model.records import Place
from gate.model.snapshots import Snapshot
from gate.pipeline.project import Project
from gate.targets.own_tests.tool import EvalTool
from gate.verdict.lineage import trace_lineage


def with_recorded_tests(project: Project, history: Sequence[Snapshot]) -> Project:
    """With the baseline's tests as its cases. Raises GateError if the tool is not installed."""
    target, lineage = project.config.target, trace_lineage(history, project.fingerprint)
    assert isinstance(target, OwnTestsTarget)
    EvalTool(target, project.workspace.root, project.env)
    suite = (lineage.line[-1].suite if lineage else None) or {}
    cases = [Case(i, e.category, (Turn(i, ()),), e.digest, Place("")) for i, e in suite.items()]
    return replace(project, cases=cases)

"""The JUnit report, for CI dashboards: a suite for each category and a test for each case."""

from statistics import fmean
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from gate.model.result import CaseResult, MetricResult
from gate.model.text import clip, printable
from gate.model.trials import Trial
from gate.reports.data import ReportData
from gate.reports.failures import Failure
from gate.reports.markdown import labelled

MAX_DETAIL_CHARS = 4000


def render_junit(data: ReportData) -> str:
    result, trials = data.result, data.trials
    assert result
    root, suites = Element("testsuites", name="gate"), {}
    for name, category in result.categories.items():
        suites[name] = SubElement(root, "testsuite", name=printable(name))
        properties = SubElement(suites[name], "properties")
        for key in ("status", "pass_rate", "baseline_pass_rate"):
            if (value := getattr(category, key)) is not None:
                SubElement(properties, "property", name=key, value=str(value))
    for case in result.cases:
        _add_case(suites[case.category], case, trials.get(case.id, []))
    if gated := {name: each for name, each in result.metrics.items() if each.gated}:
        _add_metrics(SubElement(root, "testsuite", name="metrics"), gated)
    for each in (root, *root):
        tags = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}
        each.attrib |= {name: str(len(each.findall(f".//{tag}"))) for name, tag in tags.items()}
    indent(root)
    return f"{tostring(root, 'utf-8', xml_declaration=True).decode()}\n"


def _add_metrics(suite: Element, metrics: dict[str, MetricResult]) -> None:
    """Adds the metrics to the report. Every case may pass while a mean falls, so each gated metric
    is a test of its own."""
    for name, metric in metrics.items():
        test = SubElement(suite, "testcase", classname="metrics", name=printable(name))
        if tag := {"regression": "failure", "inconclusive": "error"}.get(metric.status):
            message = " and ".join(finding.text for finding in metric.findings)
            SubElement(test, tag, message=printable(message or "was not measured"))


def _add_case(suite: Element, case: CaseResult, trials: list[Trial]) -> None:
    latency_s = fmean([sum(reply.latency_s for reply in t.replies) for t in trials] or [0])
    names = {"classname": printable(case.category), "name": printable(case.id)}
    test = SubElement(suite, "testcase", names, time=f"{latency_s:.3f}", file=printable(case.file))
    if case.change == "quarantined":
        SubElement(test, "skipped", message="quarantined")
    elif not case.trials or case.passes < case.trials:
        tag, status = ("failure", "fail") if case.trials else ("error", "error")
        outcome = SubElement(test, tag, message="was not run")
        if example := next((trial for trial in trials if trial.status == status), None):
            failure = Failure(case, example)
            outcome.set("message", printable(clip(f"{failure.tally}: {example.reason}", 300)))
            outcome.text = labelled(failure.details, MAX_DETAIL_CHARS)

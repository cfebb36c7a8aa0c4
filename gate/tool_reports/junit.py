"""Reads JUnit XML, in the dialects of pytest, of JavaScript's runners and of all the rest."""

import os
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple, NoReturn
from xml.etree.ElementTree import Element, ParseError, TreeBuilder, XMLParser

from msgspec import structs

from gate.model.replies import Reply
from gate.model.text import quote
from gate.tool_reports.results import (
    MAX_DEPTH,
    MAX_TESTS,
    Attempt,
    BadReport,
    Report,
    Status,
    is_outage,
    moments_in,
    numbers_in,
)

# Gives the file that a dotted name starts with, and the rest of the name.
FindModule = Callable[[str], tuple[str, tuple[str, ...]] | None]
MAX_ELEMENTS = 10 * MAX_TESTS
# Node writes a reply's control characters as they are, which XML forbids.
_FORBIDDEN = re.compile(rb"\x1b\[[0-9;]*m|[\x01-\x08\x0b\x0c\x0e-\x1f]|\xef\xbf[\xbe\xbf]")
_SCRIPT = re.compile(r"\.[cm]?[jt]sx?$")
# The last two are Maven's, for a test that passed only when it was repeated.
_FAILURES = ("failure", "error", "flakyFailure", "flakyError")
_WORST_FIRST: tuple[Status, ...] = ("fail", "error", "pass", "skip")
_UNTITLED = "(untitled)"
_NODES_FAILURES = re.compile(rb"<!-- suites (\d+) -->\s*<!-- pass \d+ -->\s*<!-- fail (\d+) -->")
_STACK_FRAME = re.compile(r"^\s+at ", re.M)


class _Entry(NamedTuple):
    attempt: Attempt
    # What a second entry with its id is.
    twin_is_another_test: bool = False
    twin_is_a_retry: bool = False


class _Builder(TreeBuilder):
    """Without a DOCTYPE there are no entities, which could name a file or swell without end."""

    _depth = _elements = 0

    def doctype(self, name: str, pubid: str, system: str) -> NoReturn:
        raise BadReport("has a DOCTYPE, which is not read")

    def start(self, tag: str, attrs: dict[str, str], /) -> Element:
        self._depth, self._elements = self._depth + 1, self._elements + 1
        if self._depth > MAX_DEPTH:
            raise BadReport(f"is nested more than {MAX_DEPTH} levels deep")
        if self._elements > MAX_ELEMENTS:
            raise BadReport(f"has more than {MAX_ELEMENTS:,} elements")
        return super().start(tag.rpartition("}")[2], attrs)

    def end(self, tag: str, /) -> Element:
        self._depth -= 1
        return super().end(tag.rpartition("}")[2])


def read_junit(contents: list[bytes], find_module: FindModule) -> Report:
    """Reads a JUnit report. Several files are the parts of one run, as parallel workers write
    them."""
    roots = [_parse(content) for content in contents]
    for content, root in zip(contents, roots, strict=True):
        _refuse_hidden_failures(content, root)
    entries = [entry for root in roots for entry in _entries(root, (), False, find_module)]
    suites = (suite for root in roots for suite in root.iter("testsuite"))
    return Report(
        list(_counted_once(entries)), moments_in(each.get("timestamp", "") for each in suites)
    )


def _parse(content: bytes) -> Element:
    parser = XMLParser(target=_Builder())
    try:
        parser.feed(content if b"\0" in content[:4] else _FORBIDDEN.sub(b"", content).lstrip())
        root: Element = parser.close()
    except (ParseError, LookupError, ValueError) as error:
        raise BadReport(f"is cut off, or is no XML ({error})") from None
    if root.tag not in ("testsuites", "testsuite"):
        raise BadReport(f"is no JUnit XML: it starts with {quote(root.tag)}")
    return root


def _refuse_hidden_failures(content: bytes, root: Element) -> None:
    """Refuses a report of Node's that counts more failures than it shows. A test with subtests is
    written as a suite, and a failure in its own body is left out."""
    if not (counts := _NODES_FAILURES.search(content[-2000:])):
        return
    suites = list(root.iter("testsuite"))
    failed = sum(case.find("failure") is not None for case in root.iter("testcase"))
    around_failures = sum(suite.find(".//failure") is not None for suite in suites)
    parents = min(around_failures, len(suites) - int(counts[1]))
    if int(counts[2]) > failed + max(0, parents):
        raise BadReport("leaves out a failure in the body of a test that has subtests")


def _entries(
    suite: Element, names: tuple[str, ...], is_pytest: bool, find_module: FindModule
) -> Iterator[_Entry]:
    is_pytest = is_pytest or suite.get("name") in ("pytest", "pytest tests")
    if suite.tag == "testsuite":
        names = (*names, suite.get("name", ""))
    # pytest lists a failed try that a plugin repeated as if it had passed, but does not count it.
    declared = numbers_in(suite.items()).get("tests")
    has_retries = declared is not None and declared < len(suite.findall("testcase"))
    for element in suite:
        if element.tag == "testsuite":
            yield from _entries(element, names, is_pytest, find_module)
        elif element.tag == "testcase":
            attempt = _outcome(element)
            classname, name = element.get("classname", ""), element.get("name", "")
            if not name.strip() and not is_pytest and element.get("time") is not None:
                name = _UNTITLED
            _refuse_unfinished(attempt, classname, name, is_pytest)
            file = element.get("file") or suite.get("file") or ""
            if module := find_module(classname):
                yield _Entry(
                    _of_python(attempt, name, *module), not is_pytest, is_pytest and has_retries
                )
            elif classname == "test" or _SCRIPT.search(file) or _SCRIPT.search(classname):
                yield _Entry(_of_script(attempt, classname, name, file, names), True)
            else:
                group = classname or file or " > ".join(filter(None, names))
                attempt = _named(attempt, group, name, file=file, parameters=name)
                yield _Entry(attempt, not is_pytest, is_pytest and has_retries)
        elif element.tag in ("error", "failure"):
            raise BadReport(f"says that {quote(names[-1] if names else 'the run')} broke off")


def _refuse_unfinished(attempt: Attempt, classname: str, name: str, is_pytest: bool) -> None:
    """Tools list a file that they could not load as a test. Its real tests are then unknown."""
    if not name.strip():
        raise BadReport("ends in a test that was interrupted")
    is_file = _SCRIPT.search(name) and classname in (name, "test") and " " not in name
    is_tools_own = is_pytest and classname in ("", "pytest")
    if attempt.status in ("fail", "error") and (
        is_file or is_tools_own or attempt.reason.startswith("collection failure")
    ):
        raise BadReport(f"says that {quote(name)} could not be loaded: {attempt.reason}")


def _outcome(element: Element) -> Attempt:
    properties = {
        each.get("name", ""): each.get("value", each.text or "")
        for each in element.iterfind("properties/property")
    }
    status: Status = "pass"
    reason, failed = "", [child for child in element if child.tag in _FAILURES]
    if failed:
        # One real failure is not undone by an outage beside it, as in a fixture's teardown.
        real = [each for each in failed if not is_outage(_typed(each), each.text or "")]
        status, reason = "fail" if real else "error", _message((real or failed)[0])
    elif (skipped := element.find("skipped")) is not None:
        status, reason = "skip", _message(skipped)
        if skipped.get("type") == "pytest.xfail":
            status, reason = "fail", f"fails, and is marked as expected to: {reason}"
    elif element.get("status", "").lower() in ("notrun", "disabled", "skipped"):
        status = "skip"
    return Attempt(
        id="",
        status=status,
        reason=reason,
        category=properties.pop("category", "").strip(),
        in_setup=reason.startswith("failed on setup"),
        numbers=numbers_in(properties.items()),
        reply=Reply(latency_s=max(0.0, numbers_in(element.items()).get("time", 0.0))),
    )


def _typed(failure: Element) -> str:
    kind, message = failure.get("type", ""), _message(failure)
    return f"{kind}: {message}" if kind.endswith(("Error", "Exception")) else message


def _message(element: Element) -> str:
    message, text = element.get("message", "").strip(), (element.text or "").strip()
    if message == "collection failure":
        raised = [line[1:].strip() for line in text.splitlines() if line.startswith("E ")]
        return ": ".join([message, *raised[-1:]])
    if element.get("type") == "testCodeFailure":
        return _unquoted(message)
    return message or _STACK_FRAME.split(text, maxsplit=1)[0].strip() or "the tool gave no message"


def _unquoted(text: str) -> str:
    """Returns a name without Node's escapes. Node escapes a quotation mark twice."""
    return text.replace("&quot;", '"')


def _named(attempt: Attempt, group: str, name: str, /, **facts: object) -> Attempt:
    case_id = f"{group}::{name}" if group else name
    return structs.replace(
        attempt, **{"id": case_id, "group": group, "argument": case_id, "title": name, **facts}
    )


def _of_python(attempt: Attempt, name: str, file: str, classes: tuple[str, ...]) -> Attempt:
    function, bracket, parameters = name.partition("[")
    group, path = "::".join([file, *classes]), (*classes, function)
    return _named(attempt, group, name, file=file, path=path, parameters=bracket + parameters)


def _of_script(
    attempt: Attempt, classname: str, name: str, file: str, suites: tuple[str, ...]
) -> Attempt:
    file = os.path.normpath(file) if file else (classname if _SCRIPT.search(classname) else "")
    if classname != "test":
        name = name.strip()
        return _named(attempt, file, name, file=file, title=name.rpartition(" > ")[2])
    # Node nests its suites, and names the file only in newer releases.
    names = [_unquoted(each) for each in (*suites, name)]
    group = file or (names[0] if suites else "")
    return _named(attempt, file, " > ".join(names), file=file, title=names[-1], group=group)


def _counted_once(entries: list[_Entry]) -> Iterator[Attempt]:
    """Yields one attempt for each test. A repeat is made only after a failure, so it is the first
    try that is a fair trial."""
    by_id: dict[str, list[_Entry]] = {}
    for entry in entries:
        by_id.setdefault(entry.attempt.id, []).append(entry)
    for case_id, (first, *later) in by_id.items():
        attempts = [first.attempt, *(each.attempt for each in later)]
        if first.twin_is_another_test:
            yield first.attempt
            for number, each in enumerate(attempts[1:], 2):
                yield structs.replace(each, id=f"{case_id} #{number}", parameters=f"#{number}")
            continue
        worst = min(attempts, key=lambda each: _WORST_FIRST.index(each.status))
        if later and first.twin_is_a_retry and worst.status == "pass":
            reason = f"passed only on try {len(attempts)}, after a plugin repeated it"
            worst = structs.replace(first.attempt, status="fail", reason=reason)
        yield worst

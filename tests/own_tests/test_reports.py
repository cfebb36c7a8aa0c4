"""What is taken from a tool's report, and what never is. A shell script stands in for the tool."""

import json
import re
from xml.sax.saxutils import quoteattr

import pytest

from gate.tool_reports.results import is_outage
from harness.workbench import program

COPY = ["sh", "tool.sh", "{report}"]


def case(name, inside="", **attributes):
    named = {"classname": "Shop", "name": name} | attributes
    spelled = " ".join(f"{key}={quoteattr(value)}" for key, value in named.items())
    return f"<testcase {spelled}>{inside}</testcase>"


def junit(*cases, attributes=""):
    return f"<testsuites><testsuite {attributes}>{''.join(cases)}</testsuite></testsuites>"


def failure(message):
    return f"<failure message={quoteattr(message)}/>"


def score(value):
    return f'<properties><property name="quality" value="{value}"/></properties>'


def promptfoo(*rows):
    return json.dumps({"results": {"results": [*rows]}})


def row(description, success=True, **facts):
    test = {"description": description, "vars": {"q": description}, "metadata": {"category": "faq"}}
    return {"success": success, "testCase": test, "response": {"output": "Hi"}, **facts}


FINE = [case(f"t{n}") for n in range(4)]


@pytest.fixture
def tool(bench):
    def reports(content, script='cp report "$1"', tests=None, **config):
        bench.write("report", content)
        bench.write("tool.sh", script)
        bench.write("gate.yml", {"tests": {"command": COPY} | (tests or {}), **config})
        return bench

    return reports


@pytest.mark.parametrize(
    ("content", "script", "cause"),
    [
        ("", "echo no such option; exit 4", "no such option"),
        ("", None, "is empty"),
        (junit(*FINE)[:-30], None, "is cut off"),
        (promptfoo(row("a"))[:-9], None, "is cut off"),
        (junit(), None, "has no tests"),
        (junit(case("t0", "<skipped/>")), None, "only skipped tests"),
        (junit(*FINE, attributes='timestamp="2020-01-01T00:00:00"'), None, "is stale"),
        (junit(*FINE), 'cp report "$1"; touch -d yesterday "$1"', "is stale"),
        (junit(*FINE), 'cp report "$1"; kill -9 $$', "may be incomplete"),
        (junit(*FINE), 'cp report "$1"; sleep 60', "did not end within"),
        ('<!DOCTYPE a [<!ENTITY e SYSTEM "gate.yml">]>' + junit(case("&e;")), None, "DOCTYPE"),
        ("<testsuite>" * 200, None, "levels deep"),
        ("", 'truncate -s 65M "$1"', "larger than 64 MiB"),
        ('{"tests": []}', None, "not promptfoo's"),
        ("<html/>", None, "no JUnit XML"),
        (promptfoo(row("a", response={"cached": True})), None, "from its cache"),
    ],
)
def test_a_report_that_cannot_be_trusted_is_never_a_pass(tool, content, script, cause):
    tool(junit(*FINE)).gate("record")
    limit = {"timeout_s": 0.3} if "sleep" in (script or "") else {}
    bench = tool(content, script or 'cp report "$1"', limit)
    ran = bench.gate("record")
    assert (ran.code, cause in ran.report, len(bench.records())) == (3, True, 1)


def test_the_tools_exit_code_does_not_decide(tool):
    known = case("hard", failure("as ever"))
    tool(junit(*FINE, known), 'cp report "$1"; exit 1').gate("record")
    assert tool(junit(*FINE, known), 'cp report "$1"; exit 1').gate("check").code == 0
    ran = tool(junit(*FINE[1:], known, case("t0", failure("@team <b>")))).gate("check")
    assert (ran.code, "Reason: @team <b>" in re.sub(" +", " ", ran.report)) == (1, True)


def test_a_critical_test_and_a_score_are_gated(tool):
    policy = {
        "critical": ["Shop::t0"],
        "threshold": 0.5,
        "metrics": {"quality": {"max_drop": 0.05}},
    }

    def scored(value, first=""):
        return junit(case("t0", first), *(case(f"s{n}", score(value)) for n in range(8)))

    tool(scored(0.9), **policy).gate("record")
    assert tool(scored(0.88), **policy).gate("check").code == 0
    assert tool(scored(0.7), **policy).gate("check").code == 1
    assert tool(scored(0.9, failure("no")), **policy).gate("check").code == 1


def test_entries_with_one_id_are_one_test_or_several_as_the_tool_means_them(tool):
    twins = [case("same", classname="a.test.js"), case("same", failure("x"), classname="a.test.js")]
    maven = case("late", '<flakyFailure message="at first"/>')
    ran = tool(junit(*twins, maven, case("twice"), case("twice", failure("x")))).gate("run")
    assert {each["id"]: (each["passes"], each["trials"]) for each in ran.result["cases"]} == {
        "a.test.js::same": (1, 1),
        "a.test.js::same #2": (0, 1),
        "Shop::late": (0, 1),
        "Shop::twice": (1, 1),
        "Shop::twice #2": (0, 1),
    }


def test_promptfoos_metadata_reasons_and_scores_are_read(tool):
    failed = row("b", False, gradingResult={"reason": "too rude"}, namedScores={"tone": 0.2})
    ran = tool(promptfoo(row("a", namedScores={"tone": 1}), failed)).gate("run")
    assert (ran.category("faq")["pass_rate"], ran.result["metrics"]["tone"]["mean"]) == (0.5, 0.6)
    assert "too rude" in ran.report


def test_ids_reach_the_rerun_as_arguments(tool, bench):
    names = ["a b", "$(touch ran)", 'it\'s "退货" [1]', "; *"]
    others = [case(f"o{n}", classname="Other") for n in range(2)]
    bench.write("rerun.sh", 'cp report "$1"; shift; printf "%s\\n" "$@" > ../chosen')
    tests = {"rerun": ["sh", "rerun.sh", "{report}", "{ids}"]}
    tool(junit(*map(case, names), *others), tests=tests).gate("record")
    broken = (case(name, failure("no")) for name in names)
    assert tool(junit(*broken, *others), tests=tests).gate("check").code == 1
    chosen = (bench.folder.parent / "chosen").read_text().splitlines()
    assert sorted(chosen) == sorted(f"Shop::{name}" for name in names)
    assert not (bench.folder / "ran").exists()


def test_a_key_in_a_message_or_an_id_reaches_no_file(tool, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", key := "sk-0123456789abcdef")
    bench = tool(junit(*FINE, case(f"p[{key}]", failure(f"sent {key}"))))
    ran = bench.gate("record")
    files = [*bench.folder.glob("history/*.json"), *bench.folder.glob(".gate/last/*.*")]
    assert key not in ran.out + ran.err + "".join(file.read_text() for file in files)


@pytest.mark.parametrize(
    ("message", "outage"),
    [
        ("openai.RateLimitError: Error code: 429", True),
        ("urllib.error.HTTPError: HTTP Error 503: Service Unavailable", True),
        ("TypeError: fetch failed", True),
        ("API error: 502 Bad Gateway", True),
        ("AssertionError: the reply was RateLimitError", False),
        ("assert 'ok' in 'Error code: 503'", False),
        ("openai.BadRequestError: Error code: 400", False),
        ("KeyError: 'choices'", False),
    ],
)
def test_what_counts_as_an_outage(message, outage):
    assert is_outage(message) == outage


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ({"tests": {"command": "pytest"}}, "has no `{report}`"),
        ({"tests": {"command": "pytest -x --junitxml={report}"}}, "no fresh trial"),
        ({"tests": {"command": "a {report} && b"}}, "gets no shell"),
        ({"tests": {"command": COPY, "rerun": ["sh", "-c", "t {ids}", "{report}"]}}, "its own"),
        ({"tests": {"command": "no-such-tool {report}"}}, "there is no program"),
        ({"tests": {"command": COPY}, "suite": "a.yaml"}, "cannot be used with `tests`"),
    ],
)
def test_a_set_up_that_cannot_work_is_refused(bench, config, cause):
    bench.write("gate.yml", config)
    assert cause in bench.refusal("validate")


def test_tests_of_one_name_stay_apart(tool):
    def rows(failing):
        return junit(*(case("answers", failure("no") if n < failing else "") for n in range(10)))

    tool(rows(1)).gate("record")
    assert tool(rows(10)).gate("check").code == 1


def test_a_tool_that_fails_with_a_clean_report_is_no_pass(tool):
    tool(junit(*FINE)).gate("record")
    ran = tool(junit(*FINE), 'cp report "$1"; exit 1').gate("check")
    assert (ran.code, "has no failure, although the tool failed" in ran.report) == (3, True)


def test_a_failure_that_node_leaves_out_is_found_beside_one_that_it_shows(bench):
    tests = "import {test} from 'node:test'; test('known', () => { throw 1 });"
    tests += "test('parent', async t => { await t.test('child', () => {}); FAULT });"
    words = "--test --test-reporter=junit --test-reporter-destination={report} a.test.mjs"
    bench.write(
        "gate.yml", {"tests": {"command": f"{program('node')} {words}"}, "baseline_trials": 1}
    )
    bench.write("a.test.mjs", tests.replace("FAULT", ""))
    assert bench.gate("record").code == 0
    bench.write("a.test.mjs", tests.replace("FAULT", "throw 2"))
    assert bench.gate("check").code == 3


def test_a_todo_that_jest_writes_as_a_pass_no_longer_runs(tool, bench):
    def rows(time):
        facts = {"classname": "shop", "file": "a.test.js"}
        return junit(
            case("shop ships", time="0.1", **facts), case("shop refunds", time=time, **facts)
        )

    bench.write("a.test.js", "it('ships', () => {})\nit('refunds', () => {})\n")
    tool(rows("0.1")).gate("record")
    bench.write("a.test.js", "it('ships', () => {})\nit.todo('refunds')\n")
    ran = tool(rows("0")).gate("check")
    assert (ran.code, "no longer runs" in ran.report) == (1, True)


@pytest.mark.parametrize("order", [1, -1])
def test_tests_keep_their_identity_whether_or_not_node_names_their_file(tool, bench, order):
    bench.write("a.test.js", "".join(f"test('t{n}', () => check({n}))\n" for n in range(4)))
    rows = [
        "".join(case(f"t{n}", classname="test", **file) for n in range(4))
        for file in ({}, {"file": "a.test.js"})
    ]
    before, after = (f"<testsuites>{each}</testsuites>" for each in rows[::order])
    tool(before).gate("record")
    ran = tool(after).gate("check")
    assert (ran.verdict, len(ran.result["edits"]["renamed"])) == ("pass", 4)


def test_a_function_that_moves_into_a_class_is_the_same_test(tool, bench):
    bench.write("test_shop.py", "def test_price(bot):\n    assert bot.price\n")
    tool(junit(case("test_price", classname="test_shop"))).gate("record")
    bench.write(
        "test_shop.py", "class TestShop:\n  def test_price(self, bot):\n    assert bot.price"
    )
    moved = tool(junit(case("test_price", classname="test_shop.TestShop")))
    assert [moved.gate(command).verdict for command in ("check", "record", "check")] == ["pass"] * 3


def test_a_test_with_no_title_is_a_test(tool):
    untitled = case(" ", classname=" ", time="0.002", file="a.test.js")
    assert len(tool(junit(*FINE, untitled)).gate("run").result["cases"]) == 5


@pytest.mark.parametrize(
    "message",
    [
        "AI_RetryError: Failed after 3 attempts. Last error: Rate limit reached",
        'TypeError: "Could not resolve authentication method. Expected one of api_key"',
        "AI_LoadAPIKeyError: OpenAI API key is missing.",
    ],
)
def test_the_outages_of_other_clients(message):
    assert is_outage(message)

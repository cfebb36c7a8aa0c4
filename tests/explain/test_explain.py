import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate.explain.change import SplitChange
from gate.model.options import Prompt
from gate.targets.openai_chat import OpenAI
from harness.model_server import error
from harness.workbench import numbered
from perf.explain import SCENES, simulate

BEFORE = "You help customers.\nBe polite. Be brief.\n\nNever guess.\n"
AFTER = (
    "You help our customers.\nBe polite. Be brief. Greet them first.\n\nUse a list.\nNever guess.\n"
)
BROKEN = ("general-1", "general-4", "general-7")


def harm_when(harmful, cases=BROKEN):
    return lambda seen: "wrong" if harmful(seen) and seen.question in cases else "ok"


@pytest.fixture
def edited(bench):
    bench.write("system.md", BEFORE)
    bench.setup(numbered(10), {"system_prompt": "system.md", "params": {"top_p": 1}})
    bench.gate("record")
    bench.commit()
    bench.write("system.md", AFTER)
    return bench


def causes(ran):
    found = ran.result["explanation"].get("causes", [])
    return [[edit.get("new") or edit["key"] for edit in cause["edits"]] for cause in found]


def test_names_the_harmful_sentence_and_its_line(edited, server):
    server.answer = harm_when(lambda seen: "Greet" in seen.system)
    ran = edited.gate("explain", "--base", "main")
    assert (ran.code, causes(ran)) == (0, [["Greet them first."]])
    assert "one edit, of the 3 made: `system.md:2`" in ran.out
    assert "```diff\n+ Greet them first.\n```" in ran.report
    assert ran.result["explanation"]["causes"][0]["restored"] == list(BROKEN)


def test_a_saved_check_is_not_paid_for_again(edited, server):
    server.answer = harm_when(lambda seen: "Greet" in seen.system)
    edited.gate("check")
    server.seen.clear()
    assert causes(edited.gate("explain", "--base", "main")) == [["Greet them first."]]
    assert {seen.question for seen in server.seen} == set(BROKEN)


def test_two_edits_that_harm_only_together(edited, server):
    server.answer = harm_when(lambda seen: "list" in seen.system and seen.body["model"] == "m2")
    ran = edited.gate("explain", "--base", "main")
    assert (ran.code, ran.result["explanation"]) == (0, None)
    edited.setup(None, {"system_prompt": "system.md", "model": "m2", "params": {"seed": 1}})
    ran = edited.gate("explain", "--base", "main")
    assert causes(ran) == [["Use a list.", "m2"]]
    assert "2 edits that harm only together, of the 6 made" in ran.report


def test_two_edits_that_each_break_other_cases(edited, server):
    def answer(seen):
        first = "Greet" in seen.system and seen.question == "general-1"
        return (
            "wrong"
            if first or ("top_p" not in seen.body and seen.question == "general-2")
            else "ok"
        )

    server.answer = answer
    edited.setup(None, {"system_prompt": "system.md"})
    ran = edited.gate("explain", "--base", "main")
    assert causes(ran) == [["Greet them first."], ["params.top_p"]]


@pytest.mark.parametrize(
    ("answer", "flags", "doubt"),
    [
        (harm_when(lambda seen: True), [], "fail these cases today as well"),
        (harm_when(lambda seen: "Greet" in seen.system), ["--calls", "12"], "budget of 12 calls"),
        (
            lambda seen: (
                harm_when(lambda seen: "Greet" in seen.system)(seen)
                if seen.system in (BEFORE.strip(), AFTER.strip())
                else error(503)
            ),
            [],
            "met errors only",
        ),
    ],
)
def test_says_when_it_cannot_tell(edited, server, answer, flags, doubt):
    server.answer = answer
    ran = edited.gate("explain", "--base", "main", *flags)
    assert (ran.code, causes(ran)) == (3, [])
    assert doubt in ran.result["explanation"]["doubt"]
    assert ran.result["explanation"]["trials"] <= int([*flags, 0, 400][1] or 400)


def test_an_agents_prompt_is_mixed(bench):
    bench.write("agent.py", "def run(said):\n    return 'no' if 'Greet' in str(said) else 'ok'")
    bench.write("system.md", BEFORE)
    bench.setup(
        numbered(2), {"type": "python", "entry": "agent.py:run", "system_prompt": "system.md"}
    )
    bench.gate("record")
    bench.commit()
    bench.write("system.md", AFTER)
    assert causes(bench.gate("explain", "--base", "main")) == [["Greet them first."]]


def test_the_action_comments_and_annotates_the_line(hosted, server):
    bench = hosted.bench
    bench.write("system.md", BEFORE)
    bench.setup(numbered(10), {"system_prompt": "system.md"})
    hosted.run(hosted.push_to_main())
    hosted.start_branch()
    bench.write("system.md", AFTER)
    server.answer = harm_when(lambda seen: "list" in seen.system)
    ran = hosted.run(hosted.pull_request(1, explain="true"))
    assert ran.code == 1
    assert "::error file=system.md,line=4,title=This edit caused the drop::" in ran.out
    assert "+ Use a list." in ran.job.summary


TEXTS = (
    st.lists(
        st.sampled_from(["One.", "Two!", " ", "\n", "\n\n", "1. item", "你好。", "x", "{{ a }}"]),
        max_size=12,
    )
    .map("".join)
    .filter(str.strip)
)


@given(TEXTS, TEXTS)
def test_no_edit_gives_the_old_prompt_and_all_give_the_new(old, new):
    change = SplitChange(*(OpenAI(model="m", prompt=Prompt(text)) for text in (old, new)))
    assert change.with_edits([]).prompt.text == old
    assert change.with_edits(range(len(change.edits))).prompt.text == new


def test_a_templates_tags_change_together():
    new = "Hi.\n{% if vip %}\nBe warm.\n{% endif %}\nBye."
    change = SplitChange(*(OpenAI(model="m", prompt=Prompt(text)) for text in ("Hi.\nBye.", new)))
    assert [edit.new for edit in change.edits] == ["{% if vip %}", "Be warm."]
    assert change.with_edits([0]).prompt.text == "Hi.\n{% if vip %}\n{% endif %}\nBye."


def test_finds_one_harmful_edit_of_eight_under_noise():
    found = simulate(60, *next(iter(SCENES.values())))
    assert found["right"] >= 0.95
    assert found["wrong"] <= 0.02
    assert found["calls"] < found["checks"] / 3


def test_the_page_shows_the_cause_as_a_diff(edited, server):
    server.answer = harm_when(lambda seen: "Greet" in seen.system)
    edited.gate("explain", "--base", "main")
    edited.gate("report")
    page = (edited.folder / ".gate/last/report.html").read_text()
    assert '<code>system.md:2</code>.</p><pre tabindex="0">+ Greet them first.</pre>' in page

"""Prompts that include shared fragments."""

import json

import pytest

from harness.workbench import git, numbered

TONE = "Be polite.\nSay ok.\n"


@pytest.fixture
def shop(bench, server):
    bench.write("prompts/system.md", 'You help.\n{% include "tone.md" %}\nNever guess.\n')
    bench.write("prompts/tone.md", TONE)
    bench.setup(numbered(10), {"system_prompt": "prompts/system.md"})
    server.answer = lambda seen: "ok" if "Say ok." in seen.system else "no"
    return bench


def test_a_fragment_is_sent_and_is_a_template_too(shop, server):
    shop.write("prompts/tone.md", '{% raw %}{% include "x" %}{% endraw %} {% include "end.md" %}')
    shop.write("end.md", "{{ ['北京', input[:3]] | tojson }}\n")
    shop.gate("run")
    assert server.seen[0].system == 'You help.\n{% include "x" %} ["北京", "gen"]\nNever guess.'


def test_a_harmful_edit_to_a_fragment_is_blocked_named_and_undone(shop):
    shop.gate("record")
    shop.commit()
    shop.write("prompts/tone.md", "Be very polite.\nSay hello.\n")
    assert shop.gate("check", "--base", "main").code == 1
    assert "`prompts/tone.md:2`" in shop.gate("explain", "--base", "main").out
    git(shop.folder, "apply", str(next((shop.folder / ".gate/last").glob("*.patch"))))
    assert (shop.folder / "prompts/tone.md").read_text() == "Be very polite.\nSay ok.\n"


def test_the_audit_names_the_fragment(shop):
    shop.gate("audit")
    found = json.loads((shop.folder / ".gate/last/audit.json").read_text())["sentences"]
    assert [(each["file"], each["line"], each["guarded"]) for each in found] == [
        ("prompts/system.md", 1, False),
        ("prompts/tone.md", 1, False),
        ("prompts/tone.md", 2, True),
        ("prompts/system.md", 3, False),
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('Hi.\n{% include "gone.md" %}', "tone.md:2: there is no file `gone.md`"),
        ('{% include "system.md" %}', "includes itself"),
        ("{% include name %}", "must name one file"),
        ('{% include "leaf.md" %}' * 300, "more than 200 includes"),
    ],
)
def test_an_include_that_cannot_work_is_refused(shop, text, cause):
    shop.write("leaf.md", "x")
    shop.write("prompts/tone.md", text)
    assert cause in shop.refusal()


def test_a_prompty_file_is_not_sent_with_its_settings(bench):
    bench.write("bot.prompty", "---\nname: bot\n---\nsystem:\nYou help.\n")
    bench.setup(numbered(1), {"system_prompt": "bot.prompty"})
    assert "holds settings and messages" in bench.refusal()

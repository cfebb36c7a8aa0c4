"""Prompts that are kept in a Python, YAML or JSON file: reading, blaming and fixing them."""

import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gate.explain.prompt_files import file_with, line_finder
from gate.model.options import Prompt
from gate.project.checkouts.checkout import File
from gate.project.references import excerpt_of
from harness.workbench import numbered
from tests.explain.test_code import explained, start

TEXT = "Be kind.\nReturns: 45 days.\nBe brief."
# Each holds TEXT, under the key `S` or `a.s`.
STYLES = {
    "triple.py": 'import missing\n1 / 0\nS = """\\\nBe kind.\nReturns: 45 days.\nBe brief.\n"""\n',
    "adjacent.py": 'é = "é"; S: str = (\n  "Be kind.\\n"\n'
    '  "Returns: 45 days.\\n"\n  "Be brief."\n)\n',
    "dedent.py": 'S = textwrap.dedent("""\n'
    '  Be kind.\n  Returns: 45 days.\n  Be brief.\n""").strip()\n',
    "joined.py": "S = '\\n'.join([\n  'Be kind.',\n  'Returns: 45 days.',\n  'Be brief.',\n])\n",
    "parts.py": 'B = "Returns: 45 days."\nA = "Be kind.\\n"\nS = A + f"{B}\\nBe brief."\n',
    "class.py": 'class a:\n  t = "Returns: 45 days. "\n'
    '  s = "Be kind.\\nReturns: 45 days.\\nBe brief."\n',
    "dict.py": 'a = {\n "s": PromptTemplate.from_template('
    '"Be kind.\\nReturns: 45 days.\\nBe brief.")}\n',
    "block.yaml": "k: !ENV x\na:\n  s: | # c\n"
    "    Be kind.\n    Returns: 45 days.\n    Be brief.\nb: 1\n",
    "folded.yml": "a:\n  s: >-\n    Be kind.\n\n    Returns: 45 days.\n\n    Be brief.\n",
    "alias.yaml": 'x: &x {s: "Be kind.\\nReturns: 45 days.\\nBe brief."}\na: {<<: *x}\n',
    "dotted.yaml": "a.s: 'Be kind.\n\n  Returns: 45 days.\n\n  Be brief.'\n",
    "tabs.json": json.dumps({"t": TEXT + " ", "a": {"s": TEXT}}, indent="\t"),
}


def key_of(name):
    return "S" if "S" in STYLES[name].replace("ENV", "") else "a.s"


def line_of(name):
    """That of the last mention of returns, which is the prompt's."""
    return STYLES[name][: STYLES[name].rindex("Returns")].count("\n") + 1


def with_text(name, text):
    prompt = Prompt(TEXT, Path(name), key_of(name))
    return file_with(prompt, text, File(STYLES[name].encode())).text


@pytest.mark.parametrize("name", STYLES)
def test_the_text_is_read_and_its_words_are_found_in_the_file(name):
    excerpt = excerpt_of(STYLES[name], Path(name), key_of(name))
    assert excerpt.text == TEXT
    assert line_finder(STYLES[name], excerpt)(TEXT.index("\nReturns")) == line_of(name)


@pytest.mark.parametrize("name", STYLES)
def test_a_change_touches_only_its_own_words(name):
    before, _, after = STYLES[name].rpartition("45")
    assert with_text(name, TEXT.replace("45", "30")) == f"{before}30{after}"


@pytest.mark.parametrize(
    "name", ["triple.py", "adjacent.py", "dedent.py", "joined.py", "block.yaml"]
)
def test_a_line_comes_and_goes_as_a_line(name):
    lines = STYLES[name].splitlines(keepends=True)
    line = lines[line_of(name) - 1]
    assert with_text(name, "Be kind.\nBe brief.") == STYLES[name].replace(line, "")
    added = with_text(name, TEXT.replace("Be brief", "Fees: none.\nBe brief"))
    assert added == STYLES[name].replace(
        line, line + line.replace("Returns: 45 days", "Fees: none")
    )


SENTENCES = ['Say "hi".', "It's C:\\new.", "用中文。", "{a}: #1 🙂", "Be kind.", "Be brief."]


@settings(max_examples=60)
@given(
    st.sampled_from(sorted(STYLES.keys() - {"parts.py", "alias.yaml"})),
    st.lists(
        st.tuples(st.sampled_from(SENTENCES), st.sampled_from([" ", "\n", "\n\n"])), min_size=1
    ),
)
def test_any_text_can_be_written_back(name, sentences):
    text = "".join(map("".join, sentences)).strip()
    assert excerpt_of(with_text(name, text), Path(name), key_of(name)).text == text


def harmed_by(server, words):
    server.answer = lambda seen: "no" if words in seen.system and seen.question[-1] < "3" else "ok"


@pytest.mark.parametrize("name", ["adjacent.py", "parts.py", "block.yaml", "tabs.json"])
def test_explain_names_the_real_line_and_the_patch_undoes_only_that(bench, server, name):
    harmed_by(server, "5 weeks")
    source = "\ufeff" + STYLES[name].replace("\n", "\r\n")
    start(bench, {f"app/{name}": source}, {"system_prompt": f"app/{name}:{key_of(name)}"})
    assert server.seen[0].system == TEXT
    harmless = source.replace("Be kind", "Be nice")
    bench.write(f"app/{name}", "5 weeks".join(harmless.rsplit("45 days", 1)))
    assert explained(bench) == [[(f"app/{name}", line_of(name))]]
    assert (bench.folder / "app" / name).read_bytes().decode() == harmless


def test_a_prompt_that_moves_into_the_code_is_still_split(bench, server):
    harmed_by(server, "5 weeks")
    start(bench, {"system.md": TEXT}, {"system_prompt": "system.md"})
    bench.write("prompts.py", STYLES["triple.py"].replace("45 days", "5 weeks"))
    bench.setup(None, {"system_prompt": "prompts.py:S"})
    assert explained(bench) == [[("prompts.py", 5)]]
    assert (bench.folder / "prompts.py").read_text() == STYLES["triple.py"]


AGENT = '''\
SYSTEM = """
Be kind.
Say ok.
"""
MOST = 10


def run(messages):
    assert SYSTEM.strip() == messages[0]["content"].strip()
    return "ok" if "Say ok" in SYSTEM and int(messages[1]["content"][-1]) < MOST else "no"
'''


@pytest.mark.parametrize(("old", "new", "line"), [("= 10", "= 2", 5), ("Say ok", "Say no", 3)])
def test_a_prompt_and_the_code_beside_it_are_told_apart(bench, old, new, line):
    target = {"type": "python", "entry": "agent.py:run", "system_prompt": "agent.py:SYSTEM"}
    start(bench, {"agent.py": AGENT}, target)
    harmless = AGENT.replace("kind", "nice").replace('else "no"', 'else "never"')
    bench.write("agent.py", harmless.replace(old, new, 1))
    assert explained(bench) == [[("agent.py", line)]]
    assert (bench.folder / "agent.py").read_text() == harmless


FILES = {
    "p.py": (
        "from other import FAR\nSYSTEM = 'a'\nBUILT = build()\nTWICE = 'a'\nif x:\n  TWICE += 'b'\n"
        "LOOP = LOOP + 'a'\nEMPTY = ''\nD = {'a': 'b'}\nD.update(c)\nDAY = f'{today()}'\n"
        "LATE = 'a'\ndef load():\n  global LATE\n"
    ),
    "broken.py": "A = 'a'\ndef (",
    "p.yaml": "support:\n  system: a\n  none:\n  far: !include a.md\n",
    "p.json": '{"a": {"n": 1, "half": "b"}}',
    "p.toml": "a = 'b'",
    "a.prompt.yml": "messages:\n  - role: system\n    content: Be kind.\n",
    "chat.json": '[{"role": "system", "content": "Be kind."}]',
    "style.yaml": "role: system administrator\n",
}


@pytest.mark.parametrize(
    ("reference", "words"),
    [
        ("gone.py:SYSTEM", "gate.yml:4: `target.system_prompt`: there is no file `gone.py`"),
        ("gone.yaml", "there is no file"),
        ("p.py:SYSTEMS", "p.py: has no constant `SYSTEMS`. Did you mean `SYSTEM`?"),
        ("p.py:system", "Did you mean `SYSTEM`?"),
        ("p.py:BUILT", "p.py:3: `build()` is no text, or is known only when the file is run"),
        ("p.py:DAY", "p.py:11: "),
        ("p.py:TWICE", "p.py:5: `TWICE` is not set just once"),
        ("p.py:D.a", "p.py:10: `D` is not set just once"),
        ("p.py:LATE", "`LATE` is not set just once"),
        ("p.py:FAR", "p.py:1: `FAR` comes from another file"),
        ("p.py:LOOP", "cannot be worked out"),
        ("p.py:EMPTY", "is empty"),
        ("p.py:load", "is a class or function"),
        ("p.py", "is code, and not a prompt"),
        ("p.py::SYSTEM", "Write it as `p.py:SYSTEM`"),
        ("p.py: SYSTEM", "Write it as `p.py:SYSTEM`"),
        ("p:SYSTEM", "Name its file, as in `p.py:SYSTEM`"),
        ("app.prompts:SYSTEM", "`app/prompts.py:SYSTEM`"),
        ("broken.py:A", "broken.py:2: is not valid Python"),
        ("p.yaml:support.sistem", "has no key `support.sistem`. Did you mean `system`?"),
        ("p.yaml:support", "p.yaml:2: `support` is no text. Choose from `support.far`"),
        ("p.yaml:support.none", "is no text"),
        ("p.yaml:support.far", "has the tag `!include`"),
        ("p.yaml#support.system", "Write it as `p.yaml:support.system`"),
        ("p.json:a.n", "`a.n` is no text"),
        ("p.toml:a", "cannot be looked up in a file of this kind"),
        ("a.prompt.yml", "as in `a.prompt.yml:messages.0.content`"),
        ("chat.json", "as in `chat.json:0.content`"),
    ],
)
def test_a_reference_that_does_not_resolve_is_never_sent(bench, server, reference, words):
    for name, text in FILES.items():
        bench.write(name, text)
    bench.setup(numbered(1), {"system_prompt": reference})
    assert words in bench.refusal()
    assert not server.seen


@pytest.mark.parametrize(
    ("given", "sent"),
    [
        ("a.prompt.yml:messages[0].content", "Be kind."),
        ("chat.json:0.content", "Be kind."),
        ("style.yaml", "role: system administrator"),
        ("You are an I/O expert for Node.js", None),
        ("Review p.py: be brief", None),
        ("p.py: say what it does", None),
        ("Tone:kind", None),
        ("Node.js: explain", None),
    ],
)
def test_what_is_sent(bench, server, given, sent):
    for name, text in FILES.items():
        bench.write(name, text)
    bench.setup(numbered(1), {"system_prompt": given})
    bench.gate("run")
    assert server.seen[0].system == (sent or given)


@pytest.mark.parametrize(
    ("text", "sent"),
    [("Q: {question}", "Q: Hi"), ("{input} for {tier}: {{a}}", "Hi for gold: {a}")],
)
def test_a_prompt_in_a_file_may_have_pythons_placeholders(bench, server, text, sent):
    bench.write("p.py", f"ASK = {text!r}")
    case = {"input": "Hi", "expected": "x", "vars": {"tier": "gold"}}
    bench.setup([case], {"type": "openai", "model": "m", "prompt": "p.py:ASK"})
    ran = bench.gate("record")
    assert {seen.question for seen in server.seen} == {sent}
    assert "The input of" not in ran.report

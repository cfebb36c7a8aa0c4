"""The patch: its format, the config's text in it, and when there is none."""

import asyncio
import shlex
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gate.explain.fix import prove
from gate.explain.hunks import SplitFiles
from gate.explain.patches import applied, diff_of
from gate.explain.splicing import ConfigText
from gate.model.counts import Counts, Pair
from gate.project.checkouts.checkout import File, NoPatch, rewritten
from gate.project.checkouts.sources import read_file
from gate.project.options import plain_name
from harness.workbench import git, numbered
from tests.explain.test_explain import causes, harm_when

CONFIG = """\
suite: cases.jsonl
target:
  type: openai
  model: m  # the cheap one
  system_prompt: |  # keep it short
    Be polite.
    Never guess.

  # Sampling
  params:
    top_p: 1
    seed: 3
"""
PIECES = [b"a", b"b = a", b" ", b"\n", b"\n", b"\r\n", b"\r", b"\xff", b"\0", b"@@ -1 @@", b"--- "]
FILES = st.none() | st.lists(st.sampled_from(PIECES), max_size=25).map(b"".join).map(File)


@given(FILES, FILES)
def test_no_edit_gives_the_old_file_and_all_give_the_new(old, new):
    change = SplitFiles({"a.py": old}, {"a.py": new})
    assert change.with_edits([]) == {"a.py": old}
    assert change.with_edits(range(len(change.edits))) == {"a.py": new}
    assert sorted(e for group in change.groups for e in group) == list(range(len(change.edits)))


@settings(max_examples=150)
@given(FILES, FILES, st.sampled_from(["a.py", "a b.md", "é 你.txt", 'q"\t\\.txt']))
def test_git_applies_a_diff_as_we_do(tmp_path_factory, old, new, name):
    if old == new:
        return
    folder, diff = tmp_path_factory.mktemp("diff"), diff_of(name, old, new)
    if old:
        (folder / name).write_bytes(old.content)
    git(folder, "init")
    git(folder, "apply", given=diff.encode(errors="surrogateescape"))
    assert read_file(folder / name) == applied(diff, old) == new


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_keeps_its_encoding_and_line_ends(encoding):
    file = rewritten(File("é\r\nb\nc".encode(encoding)), "é\nb\nc", "é\nx\nb\nc")
    assert file.content == "é\r\nx\r\nb\nc".encode(encoding)


@pytest.mark.parametrize(
    ("now", "base", "restored"),
    [
        ("t: {p: {k: 2, j: 1}}", "t: {p: {j: 1}}", "t: {p: {j: 1}}"),
        ("t: {p: {j: 1, k: 2}}", "t: {}", "t: {p: {j: 1}}"),
        ('{"t": {"m": 1}}', '{"t": {"p": {"k": "a"}}}', '{"t": {"p": {"k": "a"}, "m": 1}}'),
        ("t:\n  p:\n    k: 2\n  m: 1 # c\n", "t: {}", "t:\n  m: 1 # c\n"),
        ("t:\n  m: 1 # c\nu: 2", "t: {p: {k: 1.10}}", "t:\n  m: 1 # c\n  p: {k: 1.10}\nu: 2"),
        ("t:\n  p:\n  m: 1\n", "t: {p: {k: 1}}", "t:\n  p: {k: 1}\n  m: 1\n"),
        ("t:\n p:\n  k:\n  - a\n # c\n", "t: {p: {k: [b]}}", "t:\n p:\n  k: [b]\n # c\n"),
        ("t: {p: {k: 2}}", "x: &x {k: 1}\nt: {p: {<<: *x}}", "t: {p: {k: 1}}"),
    ],
)
def test_a_setting_is_spliced_in_any_style(now, base, restored):
    config = ConfigText(now, plain_name)
    config.restore(("t", "p", "k"), ConfigText(base, plain_name))
    assert config.text == restored


def test_an_alias_is_not_rewritten():
    with pytest.raises(NoPatch, match="cannot be rewritten"):
        ConfigText("x: &x Hi.\nt: {p: *x}", plain_name).write(("t", "p"), "Bye.")


def start(bench, folder=""):
    bench.write(f"{folder}cases.jsonl", numbered(10))
    bench.write(f"{folder}gate.yml", CONFIG.replace("\n", "\r\n"))
    bench.gate("record", "--config", f"{folder}gate.yml")
    bench.commit()


@pytest.mark.parametrize(
    ("old", "new", "harmful"),
    [
        ("model: m ", "model: big ", lambda seen: seen.body["model"] == "big"),
        ("top_p: 1", "top_p: 0.1", lambda seen: seen.body["top_p"] < 1),
        ("    top_p: 1", "    user: x\n    top_p: 1", lambda seen: "user" in seen.body),
        ("Never guess.", "Never guess. Greet them.", lambda seen: "Greet" in seen.system),
    ],
)
def test_a_config_in_a_subfolder_is_patched(bench, server, monkeypatch, old, new, harmful):
    start(bench, "my bot/")
    harmless = CONFIG.replace("polite", "very polite").replace("seed: 3", "seed: 4")
    config = bench.write("my bot/gate.yml", harmless.replace(old, new).replace("\n", "\r\n"))
    server.answer = harm_when(harmful)
    monkeypatch.chdir(config.parent)
    command = bench.gate("explain", "--base", "main").result["explanation"]["fix"]["command"]
    subprocess.run(shlex.split(command), check=True)
    assert config.read_bytes().decode() == harmless.replace("\n", "\r\n")


def test_one_of_two_edits_that_harm_together_is_reverted(bench, server):
    start(bench)
    bench.write("gate.yml", CONFIG.replace("model: m ", "model: big ").replace("Never", "Do"))
    server.answer = harm_when(lambda seen: seen.body["model"] == "big" and "Do" in seen.system)
    ran = bench.gate("explain", "--base", "main")
    assert "```diff\ndiff --git a/gate.yml b/gate.yml\n" in ran.report
    bench.gate("report")
    page = (bench.folder / ".gate/last/report.html").read_text()
    assert '<pre tabindex="0">git apply .gate/last/fix.patch</pre>' in page
    git(bench.folder, "apply", ".gate/last/fix.patch")
    assert (bench.folder / "gate.yml").read_text() == CONFIG.replace("model: m ", "model: big ")


@pytest.mark.parametrize(
    ("model", "flags", "reason"),
    [
        ("m", ["--set", "target.model=big"], "comes from `--set target.model`"),
        ("big", ["--calls", "30"], "budget of 30 calls"),
    ],
)
def test_says_why_there_is_no_patch(bench, server, model, flags, reason):
    start(bench)
    bench.write("gate.yml", CONFIG.replace("model: m ", f"model: {model} "))
    server.answer = harm_when(lambda seen: seen.body["model"] == "big")
    ran = bench.gate("explain", "--base", "main", *flags)
    assert (ran.code, causes(ran)) == (0, [["big"]])
    assert reason in ran.result["explanation"]["no_fix"]
    assert not (bench.folder / ".gate/last/fix.patch").exists()


def test_a_patch_that_leaves_one_case_broken_is_not_proven():
    async def sample(cases, trials):
        return {case: Counts(trials * (case != "d"), trials) for case in cases}

    with pytest.raises(NoPatch, match="does not restore `d`"):
        asyncio.run(prove(dict.fromkeys("abcd", Pair(Counts(5, 5), Counts(0, 5))), sample))

"""The gate overwrites and deletes only what it wrote."""

import pytest

from harness.workbench import numbered


@pytest.mark.parametrize(
    "command", [["run"], ["check"], ["record"], ["compare", "--vary", "target.model=a,b"]]
)
def test_someone_elses_folder_is_refused_and_left_whole(bench, server, command):
    bench.setup(numbered(2))
    files = [bench.write(f"docs/{name}", "Mine.") for name in ("report.md", "report.html")]
    assert "did not write" in bench.refusal(*command, "--out", "docs")
    assert sorted((bench.folder / "docs").iterdir()) == sorted(files)
    assert ([file.read_text() for file in files], server.seen) == (["Mine."] * 2, [])


def test_its_own_folder_is_used_again(bench):
    bench.setup(numbered(2))
    assert [bench.gate("run", "--out", "results").code for _ in range(2)] == [0, 0]


@pytest.mark.parametrize("name", ["a.md", "a.html", "a.svg", "a.xml", "a.xlsx"])
def test_a_report_replaces_only_a_report(bench, name):
    bench.setup(numbered(2))
    bench.gate("record")
    assert [bench.gate("report", "--output", name).code for _ in range(2)] == [0, 0]
    file = bench.write(name, "Mine.")
    assert "is no report of the gate's" in bench.refusal("report", "--output", name)
    assert file.read_text() == "Mine."

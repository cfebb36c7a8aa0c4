"""Several products in one repository."""

import shutil

import pytest
import yaml

from harness.workbench import ROOT, git


def test_each_folder_gets_jobs_and_groups_of_its_own(bench, monkeypatch):
    git(bench.folder, "init", "--initial-branch=main")
    folders = ["bots/help", ".", "deploy", "Bots-Help", "客服", "bots/help", "客服", "."]
    for folder in folders:
        (bench.folder / folder).mkdir(parents=True, exist_ok=True)
        monkeypatch.chdir(bench.folder / folder)
        assert bench.gate("init").code == 0
    workflows = [yaml.safe_load(f.read_text()) for f in bench.folder.glob(".github/workflows/*")]
    groups = [str(each["jobs"].get("accept", each)["concurrency"]).lower() for each in workflows]
    assert len(workflows) == len(set(groups)) == len({each["name"] for each in workflows}) == 20
    checks = [each["jobs"]["check"] for each in workflows if "check" in each["jobs"]]
    assert len({job["name"] for job in checks}) == 5
    assert {job["steps"][1]["with"]["config"] for job in checks} == {
        f"{folder}/gate.yml".removeprefix("./") for folder in folders
    }


def test_a_report_is_headed_by_the_name_or_else_the_folder(bench):
    bench.bookshop()
    bench.gate("init")
    assert bench.gate("run").report.startswith("### 📋 `project` · ")
    assert bench.gate("run", "--set", "name=@help bot").report.startswith("### 📋 `@help bot` · ")


def test_beside_a_config_it_adds_the_workflows_and_only_the_files_that_the_config_names(bench):
    target = {"type": "python", "entry": "app.py:run", "python": ".venv"}
    bench.setup([{"input": "a", "expected": "b"}], target)
    ran = bench.gate("init")
    assert {path.name for path in bench.folder.iterdir()} == {"gate.yml", "cases.jsonl", ".github"}
    assert ("cases.yaml" in ran.out, "your `python` is missing" in ran.out) == (False, True)
    bench.setup(None, {"system_prompt": "prompts/system.md"})
    assert "wrote prompts/system.md" in bench.gate("init").out


@pytest.mark.parametrize(
    ("lockfile", "manifest", "setup"),
    [
        ("uv.lock", "pyproject.toml", "uv sync --frozen"),
        ("poetry.lock", "pyproject.toml", "poetry install"),
        ("package-lock.json", "package.json", "npm ci"),
        ("pnpm-lock.yaml", "package.json", "pnpm install --frozen-lockfile"),
    ],
)
def test_an_application_gets_a_setup_and_workflows_in_which_it_can_run(
    bench, lockfile, manifest, setup
):
    bench.write(lockfile, "")
    bench.write(manifest, '"openai"')
    bench.commit()
    bench.gate("init")
    assert yaml.safe_load((bench.folder / "gate.yml").read_text())["target"]["setup"] == setup
    accepting = bench.folder / ".github/workflows/gate-accept.yml"
    assert "run:" not in accepting.read_text()
    for file in set(accepting.parent.iterdir()) - {accepting}:
        steps = next(iter(yaml.safe_load(file.read_text())["jobs"].values()))["steps"]
        assert setup in steps[1]["run"]
        assert steps[3]["env"]["OPENAI_API_KEY"] == "${{ secrets.OPENAI_API_KEY }}"


def test_a_project_that_calls_no_model_gets_the_usual_start(bench):
    bench.write("requirements.txt", "flask")
    bench.commit()
    bench.gate("init")
    assert "system_prompt" in (bench.folder / "gate.yml").read_text()


SHOP = "You answer questions about our shop."


@pytest.mark.parametrize(
    ("files", "prompt"),
    [
        ({}, "prompts/system.md"),
        (
            {"bot/Prompt v2.txt": SHOP, "docs/system-design.md": "A", "README.md": "B"},
            "bot/Prompt v2.txt",
        ),
        ({"prompts/summary.md": "Sum up.", "prompts/system.j2": SHOP}, "prompts/system.j2"),
        (
            {"app/llm.py": f"SYSTEM_PROMPT = {SHOP!r}", "tests/prompt.md": "A"},
            "app/llm.py:SYSTEM_PROMPT",
        ),
        ({"app.py": "SYSTEM_PROMPT = load()"}, "prompts/system.md"),
    ],
)
def test_init_finds_the_prompt_and_leads_to_generate(bench, files, prompt):
    for name, text in files.items():
        bench.write(name, text)
    ran = bench.gate("init")
    assert (
        yaml.safe_load((bench.folder / "gate.yml").read_text())["target"]["system_prompt"] == prompt
    )
    assert (bench.folder / "prompts/system.md").exists() == (prompt == "prompts/system.md")
    assert "`gate generate`" in ran.out
    assert "Run `gate generate`" in bench.refusal("check")


def test_init_finds_the_application(bench):
    shutil.copytree(ROOT / "examples/pydantic-ai/shop", bench.folder / "shop")
    bench.write("requirements.txt", "pydantic-ai")
    bench.write("benchmarks/speed.json", {"runs": 3})
    ran = bench.gate("init")
    config = yaml.safe_load((bench.folder / "gate.yml").read_text())
    assert (config["target"]["entry"], config["suite"]) == ("shop/support.py:agent", "gate-cases")
    assert config["judge"]["type"] == "openai"
    assert "`gate generate --from shop`" in ran.out

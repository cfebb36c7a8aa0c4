"""`gate init`: writes a config and workflows for what the folder has. It overwrites nothing."""

import json
import posixpath
import re
import shlex
from argparse import Namespace
from importlib import metadata
from pathlib import Path
from urllib.parse import unquote

from gate.cli import console
from gate.git import git_line
from gate.history.store import USUAL_BRANCH
from gate.model.errors import GateError
from gate.model.text import quote, suggestion
from gate.own_tests.detection import find_evals
from gate.project.config import target_settings
from gate.project.discovery import find_documents, find_entry, find_prompt
from gate.project.files.paths import expand, read_text
from gate.project.files.yaml_text import parse_yaml
from gate.project.options import plain_name
from gate.project.toolchains import Toolchain, on_the_runner, toolchains_in

PACKAGE = Path(__file__).parent.parent.parent
STARTER = PACKAGE / "cli" / "starter"
DEFAULT_MODEL = "gpt-5.4-mini"
# No repository has this commit, so nobody can stand in for the action by taking the name.
UNKNOWN_ACTION = "OWNER/gate@" + "0" * 40
_NEW_PROMPT = "prompts/system.md"
_KEY_LINE = "          api-key: ${{ secrets.OPENAI_API_KEY }}\n"
_ACTION = re.compile(r"[\w.-]+/[\w./-]+@[\w./-]+|\./[\w./-]*|docker://[\w./:@-]+")
_GITHUB_REPOSITORY = re.compile(r"github\.com[:/]([\w.-]+/[\w.-]+?)(?:\.git)?/?$")


def main(arguments: Namespace) -> int:
    action = arguments.action or installed_from() or UNKNOWN_ACTION
    if not _ACTION.fullmatch(action):
        raise GateError(
            "--action", f"{quote(action)} names no action", "Write it like `OWNER/REPO@COMMIT`"
        )
    here = Path()
    root = Path(git_line(here, "rev-parse", "--show-cdup"))
    prefix = git_line(here, "rev-parse", "--show-prefix")
    branch = _default_branch(here)
    folder = root / ".github" / "workflows"
    suffix = _suffix(folder, prefix)
    is_claude = (arguments.model or "").startswith("claude") and not arguments.base_url
    kind = "anthropic" if is_claude else "openai"
    keys = _key_variables() if _has_suite() and not arguments.suite else [f"{kind.upper()}_API_KEY"]
    values = {
        "TYPE": kind,
        "SUFFIX": suffix,
        "LABEL": suffix and f" ({suffix[1:]})",
        "ACTION": action,
        "BRANCH": json.dumps(branch),
        "CONFIG": json.dumps(f"{prefix}gate.yml", ensure_ascii=False),
        "MODEL": json.dumps(arguments.model or DEFAULT_MODEL),
        "BASE_URL": f"base_url: {json.dumps(arguments.base_url)}"
        if arguments.base_url
        else "# base_url: https://HOST/v1   # for a server other than OpenAI's",
    }
    wants_model = arguments.model or arguments.base_url or arguments.suite or _has_suite()
    evals = None if wants_model else find_evals(here)
    toolchains = [] if arguments.suite else _application_toolchains(arguments)
    is_new = not (evals or arguments.suite or _has_suite())
    entry = find_entry(here) if is_new and toolchains and toolchains[0].is_python else None
    prompt = find_prompt(here) if is_new and not entry else None
    toolchains = [] if prompt else toolchains
    values |= {
        "SUITE": _suite_folder(),
        "ENTRY": _as_value(entry or "app.py:answer"),
        "PROMPT": _as_value(prompt or _NEW_PROMPT),
    }
    install = evals.install if evals else [line for each in toolchains for line in each.install]
    if install and action.startswith(("./", "docker://")):
        action = UNKNOWN_ACTION
    texts = _texts(STARTER)
    if evals or toolchains:
        texts[Path("gate.yml")] = evals.config if evals else toolchains[0].config
        # The job that accepts a drop has a token that can write, and needs nothing of the project.
        needing = {name: text for name, text in texts.items() if name.name != "gate-accept.yml"}
        texts |= {n: on_the_runner(text, action, prefix, install) for n, text in needing.items()}
    files = {
        name: re.sub(r"@@(\w+)@@", lambda found: values.get(found[1], found[0]), text)
        for name, text in texts.items()
    }
    workflows = {
        folder / _suffixed(n, suffix): _with_keys(files.pop(n), keys)
        for n in list(files)
        if n.parts[0] == "workflows"
    }
    config = read_text(Path("gate.yml")) if _has_suite() and not arguments.suite else ""
    named_in = config or files[Path("gate.yml")]
    files = {path: text for path, text in files.items() if _is_used(path, named_in)}
    if arguments.suite:
        files = _bundled(arguments.suite, values)
    for path, text in (files | workflows).items():
        console.say(f"{'wrote' if _create(path, text) else 'kept '} {path}")
    first, generate = f"Put your prompt in {_NEW_PROMPT}", "`gate generate` to write cases, and "
    if arguments.suite:
        first = "Run `gate validate`. The suite is public, so add tasks of your own to it"
    elif config:
        first = "Run `gate validate`, to see what your suite can show"
    elif found := entry or prompt:
        console.say(f"\nFound the {'application' if entry else 'prompt'} {found}.")
        first = "Check that gate.yml names what you want to gate, and the right model"
    if toolchains and is_new:
        first = first if entry else "Name your application in gate.yml"
        paths = shlex.join(find_documents(here, entry)) if entry else "DOCUMENTS"
        generate = generate.replace("generate`", f"generate --from {paths}`")
    elif toolchains and not (evals or re.search(r"\bsetup:", config)):
        console.say(
            f"\nAdd `setup: {toolchains[0].setup_value}` to the target,\n"
            "so that the old version runs with its own packages."
        )
    elif not toolchains and re.search(r"(?m)^\s+python:", config):
        console.say(
            "\nThe workflows run in a container, where your `python` is missing. Remove that key "
            "and list\nyour packages in the input `requirements`, or "
            "run `gate action` without the container."
        )
    if evals:
        first = "Check that `tests.command` in gate.yml and the workflows' install step fit them"
        console.say(
            f"\nThis folder has {evals.tool} evals, so the config gates those as they are. "
            "For a suite of\nthe gate's own instead, delete these files and run "
            "`gate init --model NAME`."
        )
    named = " and ".join(keys)
    add = f"Add {named} to the repository's Actions secrets"
    console.say(
        f"\nNext:\n  1. {first}.\n"
        f"  2. {f'Set {named}, then run' if keys else 'Run'} {generate if is_new else ''}"
        "`gate record` for a first baseline.\n"
        f"  3. {f'{add}, then commit' if keys else 'Commit'} and push.\n"
        f"  4. In the rules for {branch}, require the status check `Check{values['LABEL']}`. "
        f"Leave the branch {USUAL_BRANCH} unprotected."
    )
    if action == UNKNOWN_ACTION:
        console.say(
            "\nThis copy of gate was not installed from GitHub, "
            "so the workflows cannot name its action.\n"
            f"In them, replace {UNKNOWN_ACTION} with gate's repository and commit."
        )
    return 0


def _suite_folder() -> str:
    """Returns the folder for the cases, which must hold no other data."""
    names = {file.name for file in Path("benchmarks").glob("*")}
    return "benchmarks" if names <= {"cases.yaml", "generated.yaml", "added.yaml"} else "gate-cases"


def _as_value(path: str) -> str:
    return path if re.fullmatch(r"\w[\w./:-]*", path) else json.dumps(path, ensure_ascii=False)


def _key_variables() -> list[str]:
    """Returns the variables in which the config's target and judge look for their keys."""
    names = []
    for role in ("target", "judge"):
        if settings := target_settings(Path("gate.yml"), {}, role):
            is_anthropic = plain_name(str(settings.get("type"))) == "anthropic"
            usual = "ANTHROPIC_API_KEY" if is_anthropic else "OPENAI_API_KEY"
            names.append(str(settings.get("api_key_env") or usual))
    return [name for name in dict.fromkeys(names) if name != "none" and name.isidentifier()]


def _with_keys(workflow: str, variables: list[str]) -> str:
    """Returns the workflow, in which the gate's step gets each key under that key's own name."""
    lines = [f"          {name}: ${{{{ secrets.{name} }}}}\n" for name in variables]
    workflow = workflow.replace(_KEY_LINE.replace("api-key", "INPUT_API_KEY"), "".join(lines))
    if len(variables) == 1:
        return workflow.replace(_KEY_LINE, _KEY_LINE.replace("OPENAI_API_KEY", variables[0]))
    return workflow.replace(_KEY_LINE, "".join(["        env:\n", *lines]) if lines else "")


def _application_toolchains(arguments: Namespace) -> list[Toolchain]:
    """Returns how the folder's application is installed, if it has one that is to be gated."""
    found = toolchains_in(Path())
    if _has_suite():
        kind = plain_name(str(target_settings(Path("gate.yml"), {}).get("type")))
        if kind == "python":
            return [each for each in found if each.is_python]
        return found if kind == "command" else []
    if arguments.model or arguments.base_url:
        return []
    return [each for each in found[:1] if each.calls_a_model(Path())]


def _default_branch(here: Path) -> str:
    if remote_head := git_line(here, "symbolic-ref", "--short", "refs/remotes/origin/HEAD"):
        return remote_head.removeprefix("origin/")
    usual = git_line(here, "branch", "--format=%(refname:short)", "--list", "main", "master")
    return usual.split()[0] if usual else git_line(here, "branch", "--show-current") or "main"


def _has_suite() -> bool:
    """Whether the folder has a suite already. A second `gate init` fills in what is missing from
    the set-up that is there."""
    config = Path("gate.yml")
    return config.is_file() and not re.search(r"(?m)^tests:", read_text(config))


def _is_used(starter: Path, config: str) -> bool:
    return starter.name == "gate.yml" or starter.as_posix() in config


def _suffix(workflows: Path, prefix: str) -> str:
    """Returns what tells this product's workflows, jobs and groups from those of another
    folder's."""
    slug = "-".join(re.findall("[a-z0-9]+", prefix.lower())) or "product"
    candidates = ["", f"-{slug}", *(f"-{slug}-{number}" for number in range(2, 100))]
    starters = list((STARTER / "workflows").iterdir())

    def owners(suffix: str) -> set[str]:
        files = (workflows / _suffixed(starter, suffix) for starter in starters)
        return {_config_of(file) for file in files if file.exists()}

    config = f"{prefix}gate.yml"
    usable = [suffix for suffix in candidates if owners(suffix) <= {config}]
    return next(filter(owners, usable), usable[0])


def _suffixed(workflow: Path, suffix: str) -> str:
    return workflow.name.replace("gate", f"gate{suffix}", 1)


def _config_of(workflow: Path) -> str:
    named = re.search(r"(?m)^\s+(?:config|INPUT_CONFIG):\s*(.+)", read_text(workflow))
    return posixpath.normpath(str(*parse_yaml(named[1], str(workflow)))) if named else "gate.yml"


def _texts(folder: Path) -> dict[Path, str]:
    return {file.relative_to(folder): file.read_text(encoding="utf-8") for file in expand([folder])}


def _bundled(name: str, values: dict[str, str]) -> dict[Path, str]:
    # A wheel holds the suites inside the package, and a checkout beside it.
    places = (PACKAGE / "benchmarks", PACKAGE.parent / "benchmarks")
    configs = next((list(place.glob("*/gate.yml")) for place in places if place.is_dir()), [])
    suites = {config.parent.name: config.parent for config in configs}
    if name not in suites:
        raise GateError(
            "--suite", f"there is no bundled suite {quote(name)}", suggestion(name, suites)
        )
    files = _texts(suites[name])
    model = f"  type: {values['TYPE']}\n  model: {values['MODEL']}\n  {values['BASE_URL']}"
    config = Path("gate.yml")
    return files | {
        config: re.sub(r"(?m)^  type: .*\n  model: .*", lambda _: model, files[config], count=1)
    }


def _create(path: Path, text: str) -> bool:
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except FileExistsError:
        return False
    return True


def installed_from() -> str | None:
    """Returns the GitHub repository and commit that this gate was installed from."""
    try:
        origin = json.loads(metadata.distribution("gate").read_text("direct_url.json") or "{}")
    except metadata.PackageNotFoundError:
        return None
    url, commit = origin.get("url", ""), origin.get("vcs_info", {}).get("commit_id")
    if url.startswith("file://"):
        clone = Path(unquote(url.removeprefix("file://")))
        url = git_line(clone, "remote", "get-url", "origin")
        commit = commit or git_line(clone, "rev-parse", "--verify", "refs/remotes/origin/HEAD")
    repository = _GITHUB_REPOSITORY.search(url)
    return f"{repository[1]}@{commit}" if repository and commit else None

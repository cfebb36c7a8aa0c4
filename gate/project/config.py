"""Reads gate.yml, with any `--set` overrides laid over it."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Annotated, Any, TypeVar

from msgspec import Meta, structs

from gate.model.errors import GateError
from gate.model.options import Prompt, Repairs
from gate.model.policy import Budget, Policy
from gate.model.records import Place
from gate.model.target import OwnTests, Target
from gate.model.text import listing, printable, quote
from gate.project.files.documents import read_mapping
from gate.project.files.paths import shown
from gate.project.files.values import Bare, Fields, is_blank, resolve, without
from gate.project.files.yaml_text import parse_yaml
from gate.project.options import Spot, as_prompt, convert, fields_of, plain_name
from gate.project.plugins import Catalogue, find_plugin, split_type
from gate.project.suite.defaults import Defaults
from gate.project.suite.shapes import Columns

T = TypeVar("T")
DEFAULT_HISTORY = "history"
_OVERRIDE = Place("--set")
# With `tests`, the tests hold their own cases and do their own asking and grading.
_NOT_WITH_TESTS = ("suite", "target", "judge", "columns", "defaults", "repairs", "scorecard")


class Config(Policy, kw_only=True):
    name: str = ""
    """What reports call the product. By default the name of the config's folder."""
    history: Path | None = None
    """The folder that keeps the recorded runs, or one `.json` file for them all. By default
    `history`, beside the config."""
    suite: tuple[Path, ...] = ()
    """The cases: a file, folder or glob, or a list of them. Required, unless there is `tests`."""
    columns: Columns = Columns()
    """The suite's own names for the keys of a case, like `{input: Customer says}`."""
    defaults: Defaults = Defaults()
    """A `match` and `checks` for every case, so that the suite need not repeat them."""
    target: Target = Target()
    """The model, agent or service under test. Required, unless there is `tests`."""
    tests: OwnTests | None = None
    """Tests that you already have, in pytest, promptfoo or another tool, to gate in place of
    `suite` and `target`."""
    judge: Target | None = None
    """The model that grades replies for checks such as `judge`, `semantic` and `faithful`. It is
    written like a target, but takes no `prompt` or `system_prompt`."""
    concurrency: Annotated[int, Meta(ge=1, le=1024)] = 16
    """The most calls to the target that may be under way at once."""
    repairs: Repairs = 0
    """How many times a failed reply is sent back with the reason, for another try. Only some checks
    give one, such as `code`, `json` and `length`."""
    allow_unisolated: bool = False
    """Run generated code even where the sandbox cannot isolate it, as on macOS. That code can then
    reach your files and the network."""
    budget: Budget = Budget()
    """Caps on the calls, cost and time of one run."""

    @property
    def limits_cost(self) -> bool:
        limits = (each.max_mean_cost_usd for each in (self, *self.categories.values()))
        return bool(self.budget.cost_usd or any(limits))

    @property
    def policy(self) -> Policy:
        return Policy(**{name: getattr(self, name) for name in fields_of(Policy)})


def load_config(file: Path, overrides: Mapping[str, Any], targets: Catalogue) -> Config:
    spot, settings = _spot(file, targets), read_settings(file, overrides)
    given = {plain_name(key): key for key, value in settings.items() if not is_blank(value)}
    for name in _NOT_WITH_TESTS if "tests" in given else ():
        if name in given:
            remedy = "Remove one of them, or give each a config of its own"
            raise spot.inside(settings, given[name]).error("cannot be used with `tests`", remedy)
    config = convert(settings, Config, spot)
    if config.tests:
        return structs.replace(config, target=config.tests.target)
    if missing := [name for name in ("suite", "target") if name not in given]:
        raise spot.error(f"{listing(missing)} is missing or empty", "Give it a value")
    return config


def load_tests(file: Path, overrides: Mapping[str, Any]) -> OwnTests | None:
    return _load_key(file, overrides, "tests", OwnTests)


def _load_key(file: Path, overrides: Mapping[str, Any], name: str, kind: type[T]) -> T | None:
    """Loads one key alone, so that nothing that the others name is opened."""
    settings, spot = read_settings(file, overrides), Spot(Place(shown(file)), file.parent)
    for key, value in settings.items():
        if plain_name(key) == name and not is_blank(value):
            return convert(value, kind, spot.inside(settings, key))
    return None


def load_target(
    file: Path, overrides: Mapping[str, Any], targets: Catalogue, fetch: Callable[[Path], None]
) -> Target:
    """Returns the target of a config from another commit, whose files `fetch` brings on request."""
    if tests := load_tests(file, overrides):
        return tests.target
    spot, settings = _spot(file, targets), read_settings(file, overrides)
    given = next((value for key, value in settings.items() if plain_name(key) == "target"), None)
    name, options = split_type(given, spot)
    kind = find_plugin(name, Target, targets, spot) if ":" not in name else None
    if kind is None:
        raise spot.error("the target is a class of its own")
    _fetch_paths(without(options, "params", "model", "base_url"), file.parent, fetch)
    readers = {**spot.readers, Prompt: partial(as_prompt, fetch=fetch)}
    return convert(options, kind, structs.replace(spot, readers=readers))


def fetch_named_files(
    file: Path, overrides: Mapping[str, Any], fetch: Callable[[Path], None]
) -> None:
    """Brings in all that a config from another commit may name."""
    _fetch_paths(read_settings(file, overrides), file.parent, fetch)


def _fetch_paths(settings: Any, folder: Path, fetch: Callable[[Path], None]) -> None:
    for text in _texts(settings):
        if len(text) < 200 and "\n" not in text and not any(mark in text for mark in "{\0"):
            fetch(folder / (text.partition("*")[0].rpartition("/")[0] if "*" in text else text))


def _texts(value: Any) -> list[str]:
    if isinstance(value, Mapping | list):
        return [
            text
            for item in (value.values() if isinstance(value, Mapping) else value)
            for text in _texts(item)
        ]
    return [value] if isinstance(value, str) and value else []


def _spot(file: Path, targets: Catalogue) -> Spot:
    def read_target(value: Any, spot: Spot) -> Target:
        name, options = split_type(value, spot)
        return convert(options, find_plugin(name, Target, targets, spot), spot)

    return Spot(Place(shown(file)), file.parent, readers={Target: read_target})


def load_policy(file: Path, overrides: Mapping[str, Any]) -> Policy:
    """Loads only the policy of a config, so that nothing it names is opened or run."""
    settings = read_settings(file, overrides)
    others = [key for key in settings if plain_name(key) not in fields_of(Policy)]
    return convert(without(settings, *others), Policy, Spot(Place(shown(file)), file.parent))


def load_history_path(file: Path, overrides: Mapping[str, Any]) -> Path:
    return _load_key(file, overrides, "history", Path) or file.parent / DEFAULT_HISTORY


def load_name(file: Path, overrides: Mapping[str, Any], env: Mapping[str, str]) -> str:
    """Returns what reports call the product: the config's `name`, or else its folder."""
    if (name := _load_key(file, overrides, "name", str)) is not None:
        return name
    folder, workspace = file.parent.resolve(), env.get("GITHUB_WORKSPACE")
    # In the action's container, the repository's own folder is called `workspace`.
    if workspace and folder == Path(workspace).resolve():
        return env.get("GITHUB_REPOSITORY", "").rpartition("/")[2] or folder.name
    return printable(folder.name)


def target_settings(
    file: Path, overrides: Mapping[str, Any], role: str = "target"
) -> dict[str, Any]:
    """Returns the target or the judge as it is written, with nothing that it names opened."""
    settings = {plain_name(key): value for key, value in read_settings(file, overrides).items()}
    given = settings.get(role)
    return (
        {plain_name(key): resolve(v) for key, v in given.items()}
        if isinstance(given, Mapping)
        else {}
    )


def read_settings(file: Path, overrides: Mapping[str, Any]) -> Fields:
    if not file.exists():
        raise GateError(
            shown(file), "no such file", "Run `gate init`, or name a config with --config"
        )
    settings = read_mapping(file)
    for path, value in overrides.items():
        _override(settings, path.split("."), value)
    return settings


def parse_override(assignment: str) -> tuple[str, Any]:
    """Splits `key.path=value`. A value that starts with `[`, `{` or a quote is read as YAML."""
    path, equals, text = assignment.partition("=")
    if not (equals and all(path.strip().split("."))):
        raise GateError(
            _OVERRIDE, f"cannot read {quote(assignment)}", "Write `--set key.path=value`"
        )
    structured = text.startswith(("[", "{", '"', "'")) and not text.startswith(("{{", "{%"))
    return path.strip(), [*parse_yaml(text, str(_OVERRIDE)), ""][0] if structured else Bare(text)


def _override(fields: Fields, path: list[str], value: Any) -> None:
    key = next((key for key in fields if plain_name(key) == plain_name(path[0])), path[0])
    if len(path) > 1:
        inner, fields[key] = fields.get(key), Fields(_OVERRIDE)
        # A copy, because an alias may share the mapping with another key.
        if isinstance(inner, Mapping):
            fields[key].update(inner)
        if isinstance(inner, Fields):
            fields[key].place, fields[key].lines = inner.place, dict(inner.lines)
        _override(fields[key], path[1:], value)
    else:
        fields[key] = value
        fields.lines[key] = _OVERRIDE

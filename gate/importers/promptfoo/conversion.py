"""Turns a promptfoo config into the files of a project."""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from gate.importers.promptfoo.cases import convert_tests
from gate.importers.promptfoo.prompts import (
    as_templates,
    makes_messages,
    messages_for,
    read_prompts,
)
from gate.importers.promptfoo.providers import convert_provider, with_prompt
from gate.importers.promptfoo.python_code import adapters_for
from gate.importers.promptfoo.sources import (
    KEEP_PROMPTFOO,
    Losses,
    Unconvertible,
    content_of,
    listed,
    loaded,
    mapping,
)
from gate.model.errors import GateError
from gate.model.text import as_text, listing, quote
from gate.project.files.documents import as_yaml
from gate.project.files.paths import format_of, shown

MAX_CONFIGS = 100
_HANDLED = {"prompts", "providers", "targets", "tests", "defaultTest", "scenarios"}
_NEEDLESS = {"description", "outputPath", "sharing", "tags", "assertionTemplates", "$schema"}
_PLACEHOLDER = {"type": "openai", "model": "YOUR-MODEL"}


def convert_config(
    file: Path, into: Path, fault_of: Callable[[Any], str]
) -> tuple[dict[str, str], int, Losses]:
    """Returns the new files by name, the number of cases, and what did not carry over."""
    losses, folder = Losses(), file.parent
    try:
        config = {"tests": file.name} if format_of(file) == ".csv" else mapping(content_of(file))
        _require_tests(config)
        for key in sorted(config.keys() - _HANDLED - _NEEDLESS):
            losses.add("the config", f"The setting {quote(key)} is left out")
        if not (cases := convert_tests(config, folder, into, losses, fault_of)):
            raise Unconvertible("; ".join(["it has no test to convert", *losses.concerning][:4]))
        targets = _targets(config.get("providers", config.get("targets")), folder, into, losses)
        settings = {"allow_truncated": True} | _judge(config, cases, targets, folder, into, losses)
        files, prompts = _prompts(config, cases, folder, losses)
    except Unconvertible as cause:
        remedy = "Name a promptfoo config in YAML or JSON"
        if losses.left_something_out:
            remedy = KEEP_PROMPTFOO
        raise GateError(shown(file), str(cause), remedy) from None
    variables = {name for case in cases for name in case["vars"]}
    pairs = [
        (suite, with_prompt(target, is_chat, variables) | keys)
        for suite, keys, is_chat in prompts
        for target in targets
    ]
    if len(pairs) > MAX_CONFIGS:
        losses.add(
            "the config", f"Only the first {MAX_CONFIGS} pairs of prompt and provider are kept"
        )
    for number, (suite, target) in enumerate(pairs[:MAX_CONFIGS], 1):
        name, history = (
            (f"gate-{number}.yml", {"history": f"history-{number}"})
            if number > 1
            else ("gate.yml", {})
        )
        files[name] = as_yaml({"suite": suite, **history, "target": target, **settings})
    return files | adapters_for(files), len(cases), losses


def _require_tests(config: dict[str, Any]) -> None:
    """Refuses a config that has no tests. With prompts alone, promptfoo runs one empty test. Any
    other file has no case to give."""
    is_bare = "prompts" in config and config.keys() & {"providers", "targets", "defaultTest"}
    if config.keys() & {"tests", "scenarios"} or (is_bare and "redteam" not in config):
        return
    if "redteam" in config:
        raise Unconvertible("its tests are yet to be made, by `promptfoo redteam generate`")
    raise Unconvertible(f"it has {listing([*config]) or 'nothing'}, and no `tests` of promptfoo")


def _targets(given: Any, folder: Path, into: Path, losses: Losses) -> list[dict[str, Any]]:
    targets, tell = [], partial(losses.add, "providers")
    for provider in listed(given):
        try:
            targets.append(convert_provider(provider, folder, into, tell))
        except Unconvertible as cause:
            tell(f"A provider is left out: {cause}")
    if not targets:
        tell("No provider was converted, so name your `target` in gate.yml")
    return targets or [_PLACEHOLDER]


def _judge(
    config: dict[str, Any],
    cases: list[Any],
    targets: list[dict[str, Any]],
    folder: Path,
    into: Path,
    losses: Losses,
) -> dict[str, Any]:
    checks = as_text([case["checks"] for case in cases])
    if not re.search(r'"type":"(not-)?(judge|semantic|faithful)"', checks):
        return {}
    default = mapping(loaded(config.get("defaultTest"), folder))
    if grader := mapping(default.get("options")).get("provider"):
        return {"judge": _targets(grader, folder, into, losses)[0]}
    if not (model := next((target for target in targets if "model" in target), None)):
        losses.add("the config", "No grader was named, so name your `judge` in gate.yml")
        return {"judge": _PLACEHOLDER}
    losses.add("the config", "No grader was named, so the first provider's model is the `judge`")
    return {"judge": {key: value for key, value in model.items() if key != "params"}}


def _prompts(
    config: dict[str, Any], cases: list[dict[str, Any]], folder: Path, losses: Losses
) -> tuple[dict[str, str], list[tuple[str, dict[str, str], bool]]]:
    """Returns the files, and for each prompt its suite, the target's keys that name its templates,
    and whether it is a list of messages."""
    files: dict[str, str] = {}
    prompts = []
    sources = list(read_prompts(config.get("prompts"), folder, losses))
    if not sources:
        losses.add("prompts", "No prompt was converted, so one that lists the variables stands in")
        names = dict.fromkeys(
            name for case in cases for name in case["vars"] if name.isidentifier()
        )
        sources = ["\n".join(f"{{{{ {name} }}}}" for name in names) or "Hello"]
    # Nunjucks takes a missing variable for empty, and the gate takes it for a mistake.
    blanks = dict.fromkeys((name for case in cases for name in case["vars"]), "")
    filled = [case | {"vars": blanks | case["vars"] or {"unused": "none"}} for case in cases]
    for number, source in enumerate(sources, 1):
        try:
            is_chat = makes_messages(source, filled[0]["vars"])
            if templates := as_templates(source, filled):
                keys = {
                    key: f"prompts/{key}-{number}.md".replace("_prompt", "") for key in templates
                }
                files |= {keys[key]: f"{text}\n" for key, text in templates.items()}
                files["cases.yaml"] = files.get("cases.yaml") or as_yaml(filled)
                prompts.append(("cases.yaml", keys, is_chat))
            else:
                inputs = (case | {"input": messages_for(source, case["vars"])} for case in cases)
                files[suite := f"cases-{number}.yaml"] = as_yaml(list(inputs))
                prompts.append((suite, {}, is_chat))
                what = "It is no plain template, so each case holds its rendered messages"
                losses.add(f"prompt {number}", what)
        except Unconvertible as cause:
            losses.add(f"prompt {number}", f"A prompt is left out: {cause}")
    if not prompts:
        raise Unconvertible(f"no prompt can be converted. {next(reversed(losses.concerning))}")
    return files, prompts

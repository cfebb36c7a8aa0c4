"""Turns a promptfoo config into the files of a project."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from gate.inputs.appending import as_yaml
from gate.inputs.files import format_of, shown
from gate.inputs.promptfoo.cases import convert_tests
from gate.inputs.promptfoo.prompts import as_templates, messages_for, read_prompts
from gate.inputs.promptfoo.providers import convert_provider
from gate.inputs.promptfoo.sources import Losses, Unconvertible, content_of, listed, loaded, mapping
from gate.model.errors import GateError
from gate.model.text import as_text, quote

MAX_CONFIGS = 100
_HANDLED = {"prompts", "providers", "targets", "tests", "defaultTest", "scenarios"}
_NEEDLESS = {"description", "outputPath", "sharing", "tags", "assertionTemplates", "$schema"}
_PLACEHOLDER = {"type": "openai", "model": "YOUR-MODEL"}


def convert_config(
    file: Path, fault_of: Callable[[Any], str]
) -> tuple[dict[str, str], int, Losses]:
    """The new files by name, the number of cases, and what did not carry over."""
    losses, folder = Losses(), file.parent
    try:
        config = {"tests": file.name} if format_of(file) == ".csv" else mapping(content_of(file))
        for key in sorted(config.keys() - _HANDLED - _NEEDLESS):
            losses.add("the config", f"The setting {quote(key)} is left out")
        if not (cases := convert_tests(config, folder, losses, fault_of)):
            raise Unconvertible("; ".join(["it has no test to convert", *losses.concerning][:4]))
        targets = _targets(config.get("providers", config.get("targets")), folder, losses)
        settings = {"allow_truncated": True} | _judge(config, cases, targets[0], folder, losses)
        files, prompts = _prompts(config, cases, folder, losses)
    except Unconvertible as cause:
        raise GateError(
            shown(file), str(cause), "Name a promptfoo config in YAML or JSON"
        ) from None
    pairs = [(suite, target | keys) for suite, keys in prompts for target in targets]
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
    return files, len(cases), losses


def _targets(given: Any, folder: Path, losses: Losses) -> list[dict[str, Any]]:
    targets, tell = [], partial(losses.add, "providers")
    for provider in listed(given):
        try:
            targets.append(convert_provider(provider, folder, tell))
        except Unconvertible as cause:
            tell(f"A provider is left out: {cause}")
    if not targets:
        tell("No provider was converted, so name your `target` in gate.yml")
    return targets or [_PLACEHOLDER]


def _judge(
    config: dict[str, Any], cases: list[Any], target: dict[str, Any], folder: Path, losses: Losses
) -> dict[str, Any]:
    checks = as_text([case["checks"] for case in cases])
    if 'judge"' not in checks and 'semantic"' not in checks:
        return {}
    default = mapping(loaded(config.get("defaultTest"), folder))
    if grader := mapping(default.get("options")).get("provider"):
        return {"judge": _targets(grader, folder, losses)[0]}
    losses.add("the config", "No grader was named, so the first provider's model is the `judge`")
    return {"judge": {key: value for key, value in target.items() if key != "params"}}


def _prompts(
    config: dict[str, Any], cases: list[dict[str, Any]], folder: Path, losses: Losses
) -> tuple[dict[str, str], list[tuple[str, dict[str, str]]]]:
    """The files, and for each prompt its suite and the target's keys that name its templates."""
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
            if templates := as_templates(source, filled):
                keys = {
                    key: f"prompts/{key}-{number}.md".replace("_prompt", "") for key in templates
                }
                files |= {keys[key]: f"{text}\n" for key, text in templates.items()}
                files["cases.yaml"] = files.get("cases.yaml") or as_yaml(filled)
                prompts.append(("cases.yaml", keys))
            else:
                inputs = (case | {"input": messages_for(source, case["vars"])} for case in cases)
                files[suite := f"cases-{number}.yaml"] = as_yaml(list(inputs))
                prompts.append((suite, {}))
                what = "It is no plain template, so each case holds its rendered messages"
                losses.add(f"prompt {number}", what)
        except Unconvertible as cause:
            losses.add(f"prompt {number}", f"A prompt is left out: {cause}")
    if not prompts:
        raise Unconvertible(f"no prompt can be converted. {next(reversed(losses.concerning))}")
    return files, prompts

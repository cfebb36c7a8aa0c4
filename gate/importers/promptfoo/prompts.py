"""promptfoo's prompts as a target's templates or, where those cannot say it, as cases' inputs."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from gate.importers.promptfoo.sources import (
    Losses,
    Unconvertible,
    files_named,
    is_file,
    listed,
    render_nunjucks,
)
from gate.model.errors import GateError
from gate.model.messages import MessageDict
from gate.model.templates import TemplateFault, compile_template
from gate.model.text import as_text, quote
from gate.project.files.json_text import parse_json
from gate.project.files.paths import format_of, read_text
from gate.project.files.values import resolve
from gate.project.files.yaml_text import parse_yaml

_PATH = re.compile(r"[\w./*-]+\.(txt|md|j2|json|ya?ml|[cm]?js|ts|py)(:\w+)?")
_KEYS = {("user",): ("prompt",), ("system", "user"): ("system_prompt", "prompt")}


def read_prompts(given: Any, folder: Path, losses: Losses) -> Iterator[str]:
    for item in list(given) if isinstance(given, dict) else listed(given):
        text = as_text(item.get("raw") or item.get("id") if isinstance(item, dict) else item)
        if isinstance(item, dict) and item.get("config"):
            losses.add("prompts", "A prompt's own `config` is left out")
        try:
            if text.startswith("exec:") or re.match(r"(?!file)\w+://\S+$", text):
                raise Unconvertible(f"{quote(text)} is code, or not a local file")
            for file in (
                files_named(text, folder) if is_file(text) or _PATH.fullmatch(text) else [None]
            ):
                yield from _split(file) if file else [text]
        except Unconvertible as cause:
            losses.add("prompts", f"A prompt is left out: {cause}")


def _split(file: Path) -> list[str]:
    text = read_text(file)
    if format_of(file) == ".txt":
        return [each.strip() for each in re.split(r"(?m)^[ \t]*---[ \t]*$", text) if each.strip()]
    if format_of(file) in (".yaml", ".yml") and (chat := _chat(text)):
        return [as_text(chat)]
    if format_of(file) == ".jsonl":
        return [line for line in text.split("\n") if line.strip()]
    return [text]


def _chat(text: str) -> list[MessageDict] | None:
    with suppress(GateError, ValueError):
        parse = parse_json if text.lstrip().startswith("[") else parse_yaml
        [messages] = resolve(parse(text, "prompt"))
        if isinstance(messages, list) and all(
            isinstance(m, dict) and "role" in m for m in messages
        ):
            return messages
    return None


def _json_chat(prompt: str) -> list[MessageDict] | None:
    return _chat(prompt) if prompt.lstrip().startswith("[") else None


def messages_for(prompt: str, variables: dict[str, Any]) -> list[MessageDict]:
    """Returns what promptfoo sends. A chat that parses as it stands is rendered message by
    message."""
    if chat := _json_chat(prompt):
        return [
            m | {"content": render_nunjucks(text, variables)}
            if isinstance(text := m.get("content"), str)
            else m
            for m in chat
        ]
    text = render_nunjucks(prompt, variables)
    return (text.lstrip().startswith(("[", "- role:")) and _chat(text)) or [
        {"role": "user", "content": text}
    ]


def makes_messages(prompt: str, variables: dict[str, Any]) -> bool:
    """Whether the prompt renders to a list of messages, and not to one plain text."""
    if _json_chat(prompt):
        return True
    return messages_for(prompt, variables)[0].get("content") != render_nunjucks(prompt, variables)


def as_templates(prompt: str, cases: list[dict[str, Any]]) -> dict[str, str] | None:
    """Returns the target's `system_prompt` and `prompt`, if they give every case the very same
    messages."""
    chat = _json_chat(prompt) or [{"role": "user", "content": prompt}]
    roles = tuple(message["role"] for message in chat)
    if roles not in _KEYS or not all(isinstance(m.get("content"), str) for m in chat):
        return None
    # A prompt file's last line break is dropped on reading, so one that counts is spelled out.
    texts = [re.sub(r"\n\Z", lambda _: '{{ "\\n" }}', message["content"]) for message in chat]
    try:
        renderers = [compile_template(text) for text in texts]
        for case in cases:
            ours = [
                {"role": r, "content": each(case["vars"])}
                for r, each in zip(roles, renderers, strict=True)
            ]
            if ours != messages_for(prompt, case["vars"]):
                return None
    except TemplateFault:
        return None
    return dict(zip(_KEYS[roles], texts, strict=True))

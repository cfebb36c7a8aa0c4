"""Renders prompt templates. A case's text is only ever a value, never a template."""

import re
from collections.abc import Mapping
from typing import Any

import msgspec
from msgspec import structs

from gate.model.cases import Case
from gate.model.errors import GateError
from gate.model.messages import Attachment, Message, MessageDict
from gate.model.options import Prompt
from gate.model.records import Place
from gate.model.target import Target
from gate.model.templates import Render, TemplateFault, compile_template
from gate.model.text import quote
from gate.project.files.paths import shown

_TAG = re.compile(r"\{[{%](.*?)(?:[}%]\}|\Z)", re.DOTALL)
# Neither a word in quotes nor an attribute.
_NAME = re.compile(r"""'[^']*'|"[^"]*"|\.\w+|(\w+)""")

# A template's tags and a block of code mean what they spell, so they stay as they are.
_VERBATIM = re.compile(
    r"(\{%-?\s*raw.*?endraw\s*-?%\}|\{\{.*?\}\}|\{%.*?%\}|\{#.*?#\}|```.*?```)", re.DOTALL
)
# The end of a sentence, but not the number of a list's item.
_STOP = r"(?:(?<=[^\d\s][.!?])|(?<=\d\d[.!?])) (?=[^\sa-z])"
_INSIDE = [
    (_STOP, "\n"),
    (r"\n\n+", "\n\n---\n\n"),
    (_STOP, "  "),
    (r"\n\n+", "\n"),
    (r"(?<=[。！？])(?=\S)", "\n"),
]
_AROUND = [("", "\n\n"), ("\n", ""), ("", "\n\n---"), ("---\n\n", "")]


class Script(list[list[MessageDict]]):
    """For each turn of a case, the messages that it adds to the conversation."""

    def __init__(self, case: Case, prompt: Render | None) -> None:
        self._vars, self._prompt = case.vars, prompt

    def message_for(self, text: str) -> MessageDict:
        """Returns the message for what a simulated user says."""
        content = self._prompt(self._vars | {"input": text}) if self._prompt else text
        return {"role": "user", "content": content}


def scripts_for(cases: list[Case], target: Target) -> dict[str, Script]:
    system = _renderer(target.system_prompt, "target.system_prompt")
    user = _renderer(target.prompt, "target.prompt")
    return {case.id: _script(case, system, user, target.context == "short") for case in cases}


def names_used(target: Target) -> frozenset[str]:
    """Returns the names that its prompts and its request may use. With no `prompt`, `input` is
    one."""
    prompts = _names_in([target.system_prompt, target.prompt])
    request = _names_in(structs.astuple(target)) - {"input"}
    return frozenset(prompts | request | ({"input"} if target.prompt is None else set()))


def _names_in(value: Any) -> set[str]:
    if isinstance(value, dict | list | tuple):
        return set().union(*map(_names_in, value.values() if isinstance(value, dict) else value))
    text = value.template if isinstance(value, Prompt) else value if isinstance(value, str) else ""
    return {name for tag in _TAG.findall(text) for name in _NAME.findall(tag) if name}


def _renderer(prompt: Prompt | None, key: str) -> Render | None:
    if prompt is None:
        return None
    file = shown(prompt.file) if prompt.file else key
    try:
        render = compile_template(prompt.template)
    except TemplateFault as fault:
        remedy = "Prompts are Jinja: put literal braces between `{% raw %}` and `{% endraw %}`"
        raise GateError(Place(file, fault.line), str(fault), remedy) from None

    def rendered(values: Mapping[str, Any]) -> str:
        try:
            return render(values)
        except TemplateFault as fault:
            raise GateError(file, str(fault)) from None

    return rendered


def _script(case: Case, system: Render | None, user: Render | None, short: bool) -> Script:
    script = Script(case, user)
    briefed: set[str] = set()
    try:
        for turn in case.turns:
            given = turn.input
            messages = (
                [{"role": "user", "content": given}] if isinstance(given, str) else list(given)
            )
            last = messages[-1]
            content: Any = last["content"]
            asked = Message(last).text if isinstance(content, list) else content
            values = ({"input": asked} if given or turn.attachments else {}) | case.vars
            if last["role"] == "user" and isinstance(asked, str):
                sections = [s for c in turn.checks for s in c.briefing(short)]
                sections = [section for section in sections if section not in briefed]
                briefed.update(sections)
                if isinstance(content, list):
                    content = _wrapped_parts(content, user, case.vars, sections)
                else:
                    content = _briefed(user(values) if user else asked, sections)
                messages[-1] = {**last, "content": content}
            messages = _with_attachments(messages, turn.attachments)
            if system and not script:
                messages.insert(0, {"role": "system", "content": system(values)})
            script.append(messages)
    except GateError as error:
        cause = f"case {quote(case.id)} does not fit the prompt {error.place}: {error.cause}"
        remedy = (
            "Give the case that value. Its question is `{{ input }}`, whatever its column's name"
        )
        raise GateError(case.place, cause, remedy) from None
    if script[0][-1]["content"] == "":
        cause = f"case {quote(case.id)} has nothing to send"
        raise GateError(
            case.place, cause, "Give it an `input`, or use its `vars` in `target.prompt`"
        )
    return script


def _briefed(text: str, sections: list[str]) -> str:
    return "\n\n".join([text.rstrip(), *sections]) if sections else text


def _wrapped_parts(
    parts: list[Any], user: Render | None, variables: Mapping[str, Any], sections: list[str]
) -> list[Any]:
    """Returns a message's parts, with the prompt around its text. Only the last text is wrapped, so
    that captions stay beside their images."""
    if not (user or sections):
        return parts
    texts = {at: text for at, part in enumerate(parts) if (text := Message({"content": part}).text)}
    at = max(texts, default=len(parts))
    asked = texts.get(at, "")
    text = _briefed(user({"input": asked, **variables}) if user else asked, sections)
    others = parts[at] if at in texts and isinstance(parts[at], dict) else {}
    wrapped = [others | {"type": "text", "text": text}] if text else []
    return [*parts[:at], *wrapped, *parts[at + 1 :]]


def _with_attachments(
    messages: list[MessageDict], attachments: tuple[Attachment, ...]
) -> list[MessageDict]:
    if not attachments:
        return messages
    at = max(at for at, message in enumerate(messages) if message["role"] == "user")
    said = messages[at]["content"]
    parts = said if isinstance(said, list) else ([{"type": "text", "text": said}] if said else [])
    content = [*parts, *map(msgspec.to_builtins, attachments)]
    return [*messages[:at], messages[at] | {"content": content}, *messages[at + 1 :]]


def respellings(text: str) -> list[str]:
    """Returns other spellings of the text, the most telling first. All differ from the text and
    from each other."""
    pieces = _VERBATIM.split(text)
    inside = (
        "".join(piece if at % 2 else re.sub(pattern, new, piece) for at, piece in enumerate(pieces))
        for pattern, new in _INSIDE
    )
    around = (f"{before}{text}{after}" for before, after in _AROUND)
    return [each for each in dict.fromkeys([*inside, *around]) if each != text]

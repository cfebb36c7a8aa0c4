"""Renders prompt templates. A case's text is only ever a value, never a template."""

from collections.abc import Mapping
from typing import Any

from gate.inputs.files import shown
from gate.model.cases import Case
from gate.model.errors import GateError
from gate.model.messages import MessageDict
from gate.model.options import Prompt
from gate.model.records import Place
from gate.model.target import Target
from gate.model.templates import Render, TemplateFault, compile_template
from gate.model.text import quote

# For each turn of a case, the messages that it adds to the conversation.
Script = list[list[MessageDict]]


def scripts_for(cases: list[Case], target: Target) -> dict[str, Script]:
    system = _renderer(target.system_prompt, "target.system_prompt")
    user = _renderer(target.prompt, "target.prompt")
    return {case.id: _script(case, system, user, target.context == "short") for case in cases}


def _renderer(prompt: Prompt | None, key: str) -> Render | None:
    if prompt is None:
        return None
    file = shown(prompt.file) if prompt.file else key
    try:
        render = compile_template(prompt.text)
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
    script: Script = []
    briefed: set[str] = set()
    try:
        for turn in case.turns:
            given = turn.input
            messages = (
                [{"role": "user", "content": given}] if isinstance(given, str) else list(given)
            )
            last = messages[-1]
            values = ({"input": last["content"]} if given else {}) | case.vars
            if last["role"] == "user" and isinstance(last["content"], str):
                sections = [s for c in turn.checks for s in c.briefing(short)]
                sections = [section for section in sections if section not in briefed]
                briefed.update(sections)
                text = user(values) if user else last["content"]
                text = "\n\n".join([text.rstrip(), *sections]) if sections else text
                messages[-1] = {**last, "content": text}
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

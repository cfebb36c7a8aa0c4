"""What the `openai` and `anthropic` clients return."""

from typing import Any

from .answers import Answer, Call, Step, Turn
from .origins import is_a


def read(value: Any, turn: Turn) -> Answer | None:
    if is_a(value, "openai.", "ChatCompletion"):
        step = _of_message(value.choices[0].message)
        step.finish_reason = value.choices[0].finish_reason
    elif is_a(value, "openai.", "ChatCompletionMessage"):
        step = _of_message(value)
    elif is_a(value, "openai.", "Response"):
        step = step_of_items(value.output)
        is_cut = getattr(value.incomplete_details, "reason", None) == "max_output_tokens"
        step.finish_reason = "length" if is_cut else None
    elif is_a(value, "anthropic.", "Message", "BetaMessage"):
        step = Step(
            "".join(block.text for block in value.content if block.type == "text"),
            "".join(block.thinking for block in value.content if block.type == "thinking"),
            [Call(b.name, b.input, b.id) for b in value.content if b.type == "tool_use"],
            finish_reason=value.stop_reason,
        )
    else:
        return None
    step.usage, step.model = usage_of(getattr(value, "usage", None)), getattr(value, "model", None)
    return Answer(step.text, [step])


def usage_of(usage: Any, levels: int = 2) -> Any:
    """Returns a library's counts of tokens as plain data."""
    if usage is None or isinstance(usage, int | float):
        return usage
    extra = getattr(usage, "model_extra", None) or {}
    fields = usage if isinstance(usage, dict) else getattr(usage, "__dict__", {}) | extra
    return {str(k): usage_of(v, levels - 1) for k, v in fields.items()} if levels else None


def step_of_items(items: list[Any]) -> Step:
    """From the output of the Responses API."""
    step = Step()
    for item in items:
        if item.type == "message":
            step.text += "".join(
                part.refusal if part.type == "refusal" else part.text for part in item.content
            )
        elif item.type == "reasoning":
            step.thinking += "".join(part.text for part in item.summary or item.content or ())
        elif item.type.endswith("_call"):
            # A hosted tool, such as `file_search_call`, has no name but its type.
            name = getattr(item, "name", item.type.removesuffix("_call"))
            arguments = getattr(item, "arguments", getattr(item, "input", None))
            step.calls.append(Call(name, arguments, getattr(item, "call_id", item.id)))
    return step


def _of_message(message: Any) -> Step:
    calls = [call for call in message.tool_calls or () if call.type == "function"]
    return Step(
        message.content or message.refusal or "",
        calls=[Call(call.function.name, call.function.arguments, call.id) for call in calls],
    )

"""Reads what the `openai` and `anthropic` clients return, and finds retrieved documents."""

import re
from typing import Any

from .answers import Answer, Call, Step, Turn, fields_of, is_a

_TEXT_KEYS = ("text", "page_content", "content")
_SOURCE_KEYS = ("source", "file_name", "filename", "url", "title")
_UUID = re.compile(r"[\da-f]{8}(-?[\da-f]{4}){3}-?[\da-f]{12}")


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
    """Returns a step from the output of the Responses API."""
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


def is_document(value: Any) -> bool:
    return is_a(value, "langchain", "Document") or is_a(
        value, "llama_index", "NodeWithScore", "BaseNode"
    )


def are_documents(value: Any) -> bool:
    return isinstance(value, list | tuple) and bool(value) and all(map(is_document, value))


def passage(item: Any) -> Any:
    """Returns `{id, text}` for a framework's document. Anything else stays as it is."""
    if not is_document(item):
        return item
    if is_a(item, "langchain", "Document"):
        text, ids = item.page_content, [getattr(item, "id", None)]
    else:
        node = getattr(item, "node", item)
        text, ids = node.get_content(), [node.ref_doc_id, node.node_id]
    names = [item.metadata.get("id"), *ids, *map(item.metadata.get, _SOURCE_KEYS)]
    given = [str(name) for name in names if name not in (None, "")]
    # A store makes up a UUID on each start, which no case could name.
    return {
        "id": min(given, key=lambda name: bool(_UUID.fullmatch(name)), default=""),
        "text": text,
    }


def found_by_tool(result: Any) -> list[Any]:
    """Returns the passages in what a tool returned. A tool that returns a list of documents, texts
    or records with a text has retrieved them."""
    if not isinstance(result, list | tuple):
        return []
    items = list(map(passage, result))
    return items if all(map(_has_text, items)) else []


def _has_text(item: Any) -> bool:
    fields = fields_of(item) or {}
    return any(isinstance(each, str) for each in (item, *map(fields.get, _TEXT_KEYS)))

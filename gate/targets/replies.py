"""Reads replies, tool calls and token counts from the plain data that targets give."""

from collections.abc import AsyncIterable, Mapping
from typing import Any

from msgspec import structs

from gate.model.errors import Crash
from gate.model.messages import MessageDict, ToolCall
from gate.model.replies import Passage, Reply, total
from gate.model.text import as_text

MAX_REPLY_BYTES = 8 * 2**20
TOO_LONG = f"the reply is over the limit of {MAX_REPLY_BYTES // 2**20} MiB"
_ENVELOPE_KEYS = {"text", "tool_calls", "usage", "cost_usd", "model", "finish_reason"}
# Beside a list of documents, applications also give their reply these other names.
_REPLY_KEYS = ("text", "answer", "response", "output", "result", "reply")
_CONTEXT_KEYS = ("context", "contexts", "retrieved_contexts", "source_documents")
_PASSAGE_TEXT_KEYS = ("text", "page_content", "pageContent", "content")
_PASSAGE_ID_KEYS = ("id", "source", "file_name", "url", "title")

# Each count's paths, in lower case and without underscores, so that camel case fits too.
_INPUT = "inputtokens prompttokens prompttokencount requesttokens"
_OUTPUT = "outputtokens completiontokens candidatestokencount responsetokens"
_TOTAL = "totaltokens totaltokencount"
_CACHED = (
    "inputtokensdetails.cachedtokens prompttokensdetails.cachedtokens inputtokendetails.cacheread "
    "inputtokendetails.cachereadtokens cachereadtokens cachedtokens cachedinputtokens "
    "cachedcontenttokencount promptcachehittokens"
)
_WRITTEN = (
    "inputtokensdetails.cachewritetokens prompttokensdetails.cachewritetokens "
    "inputtokendetails.cachecreation inputtokendetails.cachewritetokens cachewritetokens"
)
_THINKING = (
    "outputtokensdetails.reasoningtokens completiontokensdetails.reasoningtokens "
    "outputtokensdetails.thinkingtokens outputtokendetails.reasoning "
    "outputtokendetails.reasoningtokens details.reasoningtokens reasoningtokens"
)
# Anthropic and Bedrock leave these out of their input, and Gemini this out of its output.
_CACHED_APART = "cachereadinputtokens"
_WRITTEN_APART = "cachecreationinputtokens cachewriteinputtokens"
_THINKING_APART = "thoughtstokencount"


async def read_body(chunks: AsyncIterable[bytes]) -> bytes:
    body = bytearray()
    async for chunk in chunks:
        body += chunk
        if len(body) > MAX_REPLY_BYTES:
            raise Crash(TOO_LONG)
    return bytes(body)


def reply_from(value: Any) -> Reply:
    """Returns the reply in what a target gave: text, or `{text, tool_calls, usage, context, ...}`.
    Other data is a reply in JSON."""
    if not isinstance(value, dict):
        return Reply(as_text(value))
    reply, context = (_first(value, keys) for keys in (_REPLY_KEYS, _CONTEXT_KEYS))
    if reply and context and (reply == "text" or isinstance(value[context], list)):
        return reply_with(value[reply], value | {"context": value[context]})
    if "tool_calls" in value or (
        "text" in value and ("usage" in value or value.keys() <= _ENVELOPE_KEYS)
    ):
        return reply_with(value.get("text"), value)
    return Reply(as_text(value))


def reply_with(content: Any, details: Mapping[str, Any]) -> Reply:
    calls = details.get("tool_calls")
    reply = Reply(
        text=_text(content),
        tool_calls=tuple(map(ToolCall.read, calls)) if isinstance(calls, list) else (),
        thinking=_text(details.get("reasoning_content") or details.get("reasoning")),
        finish_reason=_optional_text(details.get("finish_reason")),
        refused=bool(details.get("refusal")) or details.get("finish_reason") == "content_filter",
        cost_usd=_amount(details.get("cost_usd")),
        model=_optional_text(details.get("model")),
        system_fingerprint=_optional_text(details.get("system_fingerprint")),
        context=passages(details.get("context")),
    )
    return with_usage(reply, details.get("usage"))


def passages(context: Any) -> tuple[Passage, ...] | None:
    """Returns the retrieved passages, from a list of texts or of `{id, text}`, or from one of
    them."""
    if context is None:
        return None
    return tuple(
        _passage(each) for each in (context if isinstance(context, list) else [context]) if each
    )


def _passage(item: Any) -> Passage:
    if not isinstance(item, dict):
        return Passage(as_text(item))
    metadata = item.get("metadata") if isinstance(item.get("metadata"), dict) else {}
    names = (each.get(key) for key in _PASSAGE_ID_KEYS for each in (item, metadata) if each)
    name = next((name for name in names if name not in (None, "")), "")
    key = _first(item, _PASSAGE_TEXT_KEYS)
    return Passage(as_text(item[key] if key else item), as_text(name))


def _first(value: Mapping[str, Any], keys: tuple[str, ...]) -> str | None:
    return next((key for key in keys if key in value), None)


def _text(content: Any) -> str:
    if isinstance(content, list) and all(
        isinstance(part, dict) and "type" in part for part in content
    ):
        return "".join(as_text(part.get("text", "")) for part in content if part["type"] == "text")
    return "" if content is None else as_text(content)


def _optional_text(value: Any) -> str | None:
    return None if value is None else as_text(value)


def _amount(value: Any) -> float | None:
    return value if type(value) in (int, float) and 0 <= value < 1e15 else None


def input_of(messages: list[MessageDict]) -> Any:
    """Returns what an agent is given: the text, if there is just one message, or else all the
    messages."""
    alone = len(messages) == 1 and messages[0]["role"] == "user"
    return messages[0]["content"] if alone else messages


# Reads the tokens that a provider or framework reports, which any may leave out or garble.


def with_usage(reply: Reply, usage: Any) -> Reply:
    """Returns the reply with these tokens. Its input includes the cached ones, and its output the
    thinking, whether or not the provider counts them so."""
    counts = _flattened(usage)
    if not counts:
        return reply

    def count(paths: str) -> int | None:
        return next((counts[path] for path in paths.split() if path in counts), None)

    read, written = count(_INPUT), count(_OUTPUT)
    cached, stored, thinking = count(_CACHED), count(_WRITTEN), count(_THINKING)
    cached_apart, stored_apart = count(_CACHED_APART) or 0, count(_WRITTEN_APART) or 0
    # A gateway may pass Anthropic's names on beside OpenAI's, whose count has them already.
    if read is not None and "prompttokens" not in counts:
        read += cached_apart + stored_apart
    if thinking_apart := count(_THINKING_APART):
        written, thinking = (written or 0) + thinking_apart, thinking_apart
    # Through OpenAI's API, Gemini and xAI bill thinking as output but count it only in the total.
    if read is not None and (whole := count(_TOTAL)) and whole >= read:
        unlisted = max(0, whole - read - (written or 0))
        written, thinking = (written or 0) + unlisted, thinking or unlisted
    return structs.replace(
        reply,
        input_tokens=read,
        output_tokens=written,
        cached_tokens=cached or cached_apart or None,
        cache_write_tokens=stored or stored_apart or None,
        reasoning_tokens=thinking or None,
    )


def with_calls(reply: Reply, calls: list[tuple[Any, Any]]) -> Reply:
    """Returns the reply with the tokens of these calls, each a model's name and its usage."""
    billed = [with_usage(Reply(model=model and str(model)), usage) for model, usage in calls]
    # Frameworks count 0 where the provider was silent.
    return structs.replace(
        reply,
        input_tokens=(read := total([each.input_tokens for each in billed]) or None),
        output_tokens=total([each.output_tokens for each in billed]) or None,
        cached_tokens=sum(each.cached_tokens or 0 for each in billed) or None,
        cache_write_tokens=sum(each.cache_write_tokens or 0 for each in billed) or None,
        reasoning_tokens=sum(each.reasoning_tokens or 0 for each in billed) or None,
        billed=tuple(billed) if read else (),
    )


def _flattened(usage: Any, prefix: str = "") -> dict[str, int]:
    """Returns the plausible counts of the first two levels, by their paths."""
    counts = {}
    for key, value in usage.items() if isinstance(usage, dict) else ():
        path = prefix + str(key).lower().replace("_", "")
        if type(value) in (int, float) and 0 <= value < 1e15:
            counts[path] = int(value)
        elif not prefix:
            counts |= _flattened(value, f"{path}.")
    return counts

"""Reads the tokens that a provider or framework reports, which any may leave out or garble."""

from typing import Any

from msgspec import structs

from gate.model.replies import Reply, total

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

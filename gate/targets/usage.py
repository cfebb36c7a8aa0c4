"""Reads the tokens that a model's server reports, which any server may leave out or garble."""

from typing import Any

from msgspec import structs

from gate.model.replies import Reply


def count_at(usage: Any, *path: str) -> int | None:
    for key in path:
        usage = usage.get(key) if isinstance(usage, dict) else None
    return int(usage) if type(usage) in (int, float) and 0 <= usage < 1e15 else None


def with_openai_usage(reply: Reply, usage: Any) -> Reply:
    """Chat completions say `prompt` and `completion` where responses say `input` and `output`."""
    if not isinstance(usage, dict):
        return reply
    read, given = _side(usage, "input_tokens", "prompt_tokens")
    written, made = _side(usage, "output_tokens", "completion_tokens")
    reasoning = count_at(made, "reasoning_tokens")
    # Gemini and xAI bill thinking as output, but count it only in the total.
    if read is not None and (whole := count_at(usage, "total_tokens")) and whole >= read:
        unlisted = max(0, whole - read - (written or 0))
        written, reasoning = (written or 0) + unlisted, reasoning or unlisted
    return structs.replace(
        reply,
        input_tokens=read,
        output_tokens=written,
        cached_tokens=count_at(given, "cached_tokens") or None,
        cache_write_tokens=count_at(given, "cache_write_tokens") or None,
        reasoning_tokens=reasoning or None,
    )


def _side(usage: dict[str, Any], name: str, other: str) -> tuple[int | None, Any]:
    """The count under either name, and the details of it."""
    count = count_at(usage, name) if name in usage else None
    details = usage.get(f"{name}_details") or usage.get(f"{other}_details")
    return count_at(usage, other) if count is None else count, details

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

    def count(names: tuple[str, str], *detail: str) -> int | None:
        found = (
            count_at(usage, f"{name}_tokens{'_details' * len(detail)}", *detail) for name in names
        )
        return next((each for each in found if each is not None), None)

    given, made = ("input", "prompt"), ("output", "completion")
    read, written = count(given), count(made)
    reasoning = count(made, "reasoning_tokens")
    # Gemini and xAI bill thinking as output, but count it only in the total.
    if read is not None and (whole := count_at(usage, "total_tokens")) and whole >= read:
        unlisted = max(0, whole - read - (written or 0))
        written, reasoning = (written or 0) + unlisted, reasoning or unlisted
    return structs.replace(
        reply,
        input_tokens=read,
        output_tokens=written,
        cached_tokens=count(given, "cached_tokens") or None,
        cache_write_tokens=count(given, "cache_write_tokens") or None,
        reasoning_tokens=reasoning or None,
    )

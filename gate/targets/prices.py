"""What a reply costs: by its own word, by the config's `price`, or by the published prices."""

import re
from collections.abc import Mapping
from functools import lru_cache
from math import ceil

from gate.model.replies import Reply, total
from gate.model.target import Price, Target

# Some models cost more past a size of prompt. Each such size is a multiple of this.
_TIER_TOKENS = 8000
# Models that anyone can serve, so that the name does not say what they cost.
_OPEN_WEIGHTS = re.compile(r"oss|gemma|llama|qwen|distill|-r1|:", re.I)


def cost_of(reply: Reply, target: Target, address: str) -> float | None:
    """Returns the reply's cost in US dollars, or None if that is unknown."""
    if reply.cost_usd is not None:
        return reply.cost_usd
    if reply.billed:
        costs: float | None = total([cost_of(each, target, address) for each in reply.billed])
        return costs
    if reply.input_tokens is None or reply.output_tokens is None:
        return None
    price = price_of(target, address, reply.model, reply.input_tokens)
    return price.of(reply) if price else None


def has_known_cost(target: Target, env: Mapping[str, str]) -> bool:
    """Whether a limit on cost can be kept: the target has a price, or may state its own cost."""
    return target.reports_cost or price_of(target, target.address(env)) is not None


def price_of(
    target: Target, address: str, served: str | None = None, input_tokens: int = 1
) -> Price | None:
    """Returns the target's own price, or else that of the `served` model or the one it names."""
    if target.price:
        return target.price
    tier = max(1, ceil(input_tokens / _TIER_TOKENS)) * _TIER_TOKENS
    models = filter(None, (served, getattr(target, "model", None)))
    return next(filter(None, (_published(str(model), address, tier) for model in models)), None)


@lru_cache(maxsize=256)
def _published(model: str, address: str, tokens: int) -> Price | None:
    """Asks the library once for the rates, since its sums take longer than all else in a call."""
    from genai_prices import Usage, calc_price
    from genai_prices.data_snapshot import get_snapshot

    providers = get_snapshot().providers
    host = next((each.id for each in providers if re.match(each.api_pattern, address)), None)
    # Any other address may be a gateway, which passes the maker's model and price on.
    if host is None and _OPEN_WEIGHTS.search(model):
        return None
    name = model if host else model.rpartition("/")[2]

    def cost(**more: int) -> tuple[float, float]:
        found = calc_price(Usage(input_tokens=tokens, **more), name, provider_id=host)
        return float(found.input_price * 10**6 / tokens), float(found.output_price * 10**6 / tokens)

    try:
        plain, output = cost(output_tokens=tokens)
        cached, written = cost(cache_read_tokens=tokens)[0], cost(cache_write_tokens=tokens)[0]
    except (LookupError, ValueError):
        return None
    return Price(input=plain, output=output, cached_input=cached, cache_write=written)

"""Renders a template as Nunjucks would, as far as Jinja can be made to."""

from collections.abc import Iterator, Mapping
from functools import cache, lru_cache
from typing import Any

from jinja2 import ChainableUndefined

from gate.inputs.promptfoo.sources import Unconvertible
from gate.model.templates import Render, TemplateFault, compile_template, environment
from gate.model.text import as_json, as_text


class _Object(dict[str, Any]):
    """`for key, value in object` needs no `.items()` there."""

    def __iter__(self) -> Iterator[Any]:
        return iter(self.items())


def render(source: str, values: Mapping[str, Any]) -> str:
    try:
        return _compiled(source)({name: _wrapped(value) for name, value in values.items()})
    except TemplateFault as fault:
        raise Unconvertible(f"a template cannot be rendered ({fault})") from None


@lru_cache(maxsize=1000)
def _compiled(source: str) -> Render:
    return compile_template(source, _dialect())


@cache
def _dialect() -> Any:
    dialect = environment().overlay(undefined=ChainableUndefined, finalize=spelled)
    dialect.filters = dialect.filters | {"dump": _dumped}
    return dialect


def _dumped(value: Any) -> str:
    return "" if isinstance(value, ChainableUndefined) else as_json(value)


def _wrapped(value: Any) -> Any:
    if isinstance(value, dict):
        return _Object({key: _wrapped(item) for key, item in value.items()})
    return [_wrapped(item) for item in value] if isinstance(value, list) else value


def spelled(value: Any) -> str:
    """As JavaScript turns a value into text."""
    if isinstance(value, list):
        return ",".join(map(spelled, value))
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if isinstance(value, ChainableUndefined | None) else as_text(value)

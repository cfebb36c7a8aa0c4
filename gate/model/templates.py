"""Sandboxed, bounded Jinja templates."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextvars import ContextVar
from functools import cache, partial
from itertools import count
from typing import Any

from gate.model.text import as_text

MAX_OUTPUT_CHARS = 4_000_000
MAX_STEPS = 200_000
_steps: ContextVar[Iterator[int]] = ContextVar("steps")
_MARKERS = ("{{", "{%", "{#")
Render = Callable[[Mapping[str, Any]], str]


class TemplateFault(Exception):
    def __init__(self, cause: str, line: int = 0) -> None:
        super().__init__(cause)
        self.line = line


def compile_template(source: str, dialect: Any = None) -> Render:
    """Returns a function that renders the template. Both compiling and rendering raise
    TemplateFault."""
    if not any(marker in source for marker in _MARKERS):
        return lambda _: source
    try:
        template = _with_counted_loops(source, dialect or environment())
    except Exception as error:
        line = getattr(error, "lineno", 0)
        raise TemplateFault(f"the template is not valid: {error}", line) from None

    def render(values: Mapping[str, Any]) -> str:
        parts, size = [], 0
        _steps.set(count())
        try:
            for part in template.generate(values):
                parts.append(part)
                _check_size(size := size + len(part))
        except Exception as error:  # an expression can raise anything
            raise TemplateFault(str(error) or type(error).__name__) from None
        return "".join(parts)

    return render


def _with_counted_loops(source: str, dialect: Any) -> Any:
    from jinja2 import nodes

    tree = dialect.parse(source)
    for loop in tree.find_all(nodes.For):
        loop.iter = nodes.Filter(loop.iter, "counted", [], [], None, None, lineno=loop.lineno)
    return dialect.from_string(tree.set_environment(dialect))


def _counted(items: Iterable[Any]) -> Iterator[Any]:
    for item in items:
        _step()
        yield item


def _step(*arguments: Any) -> None:
    """Counts one step of a template against its limits. A huge number as an argument is a width or
    a count, which would make as huge a text."""
    if next(_steps.get()) > MAX_STEPS:
        raise TemplateFault(f"it takes more than {MAX_STEPS:,} steps")
    for argument in arguments:
        _check_size(argument if isinstance(argument, int) else 0)


def _check_size(size: int) -> None:
    if size > MAX_OUTPUT_CHARS:
        raise TemplateFault(f"it renders to more than {MAX_OUTPUT_CHARS:,} characters")


@cache
def environment() -> Any:
    # Imported here because most prompts are plain text, and Jinja takes 30 ms to load.
    from jinja2 import StrictUndefined, Undefined
    from jinja2.sandbox import SandboxedEnvironment

    class Bounded(SandboxedEnvironment):
        intercepted_binops = frozenset({"*", "**"})

        def call(self, context: Any, function: Any, /, *arguments: Any, **keywords: Any) -> Any:
            _step(*(arguments if isinstance(getattr(function, "__self__", None), str) else ()))
            return super().call(context, function, *arguments, **keywords)

        def call_binop(self, context: Any, operator: str, left: Any, right: Any) -> Any:
            for many, times in ((left, right), (right, left)):
                if isinstance(many, str | list | tuple) and isinstance(times, int):
                    _check_size(len(many) * times)
            if operator == "**" and isinstance(left, int):
                _check_size(left.bit_length() * right * 100)
            return super().call_binop(context, operator, left, right)

    def spelled(value: Any) -> Any:
        return value if isinstance(value, Undefined) else as_text(value)

    def padded(pad: Callable[..., str], text: Any, *arguments: Any, **keywords: Any) -> str:
        _step(*arguments, *keywords.values())
        return pad(text, *arguments, **keywords)

    # Unoptimised, or constant expressions would be worked out before any step is counted.
    bounded = Bounded(
        undefined=StrictUndefined, keep_trailing_newline=True, finalize=spelled, optimized=False
    )
    bounded.filters |= {
        name: partial(padded, bounded.filters[name]) for name in ("center", "indent")
    }
    bounded.filters["counted"] = _counted
    # Jinja's own escapes for a web page, which a model then has to read as `\\u5317`.
    bounded.filters["tojson"] = lambda value, indent=None: json.dumps(
        value, ensure_ascii=False, indent=indent and min(indent, 16), sort_keys=True
    )
    return bounded

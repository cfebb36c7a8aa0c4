"""Sandboxed, bounded Jinja templates."""

from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

from gate.core.text import as_text

MAX_OUTPUT_CHARS = 4_000_000
_MARKERS = ("{{", "{%", "{#")
Render = Callable[[Mapping[str, Any]], str]


class TemplateFault(Exception):
    def __init__(self, cause: str, line: int = 0) -> None:
        super().__init__(cause)
        self.line = line


def compile_template(source: str, dialect: Any = None) -> Render:
    """Both compiling and rendering raise TemplateFault."""
    if not any(marker in source for marker in _MARKERS):
        return lambda _: source
    try:
        template = (dialect or environment()).from_string(source)
    except Exception as error:
        line = getattr(error, "lineno", 0)
        raise TemplateFault(f"the template is not valid: {error}", line) from None

    def render(values: Mapping[str, Any]) -> str:
        parts, size = [], 0
        try:
            for part in template.generate(values):
                parts.append(part)
                _check_size(size := size + len(part))
        except Exception as error:  # an expression can raise anything
            raise TemplateFault(str(error) or type(error).__name__) from None
        return "".join(parts)

    return render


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

        def call_binop(self, context: Any, operator: str, left: Any, right: Any) -> Any:
            for many, times in ((left, right), (right, left)):
                if isinstance(many, str | list | tuple) and isinstance(times, int):
                    _check_size(len(many) * times)
            if operator == "**" and isinstance(left, int):
                _check_size(left.bit_length() * right * 100)
            return super().call_binop(context, operator, left, right)

    def spelled(value: Any) -> Any:
        return value if isinstance(value, Undefined) else as_text(value)

    return Bounded(undefined=StrictUndefined, keep_trailing_newline=True, finalize=spelled)

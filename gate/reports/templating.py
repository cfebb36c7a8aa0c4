"""Renders the files under `templates`, in which every value is escaped."""

from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape

from gate.model.text import CODE_SPAN, printable

TEMPLATES = Path(__file__).with_name("templates")


def render(name: str, **values: Any) -> Markup:
    return Markup(_environment().get_template(name).render(values))


def _prose(sentence: str) -> Markup:
    """Returns one of our sentences, with its quoted text as code."""
    pieces = CODE_SPAN.split(printable(sentence))
    codes = [Markup("<code>{}</code>").format(code.strip()) for code in pieces[2::3]]
    pairs = zip(map(escape, pieces[::3]), [*codes, Markup()], strict=True)
    return Markup().join(piece for pair in pairs for piece in pair)


def _query(values: dict[str, str]) -> str:
    """Returns the values as a URL's query. Spelled as the page spells the names that it looks
    for."""
    return urlencode({key: printable(value) for key, value in values.items()})


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    environment.filters |= {"prose": _prose, "query": _query}
    return environment

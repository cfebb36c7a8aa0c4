"""Finds the retrieved documents among an application's values."""

import re
from typing import Any

from .origins import is_a
from .plain import fields_of

_TEXT_KEYS = ("text", "page_content", "content")
_SOURCE_KEYS = ("source", "file_name", "filename", "url", "title")
_UUID = re.compile(r"[\da-f]{8}(-?[\da-f]{4}){3}-?[\da-f]{12}")


def is_document(value: Any) -> bool:
    return is_a(value, "langchain", "Document") or is_a(
        value, "llama_index", "NodeWithScore", "BaseNode"
    )


def are_documents(value: Any) -> bool:
    return isinstance(value, list | tuple) and bool(value) and all(map(is_document, value))


def passage(item: Any) -> Any:
    """`{id, text}` for a framework's document. Anything else stays as it is."""
    if not is_document(item):
        return item
    if is_a(item, "langchain", "Document"):
        text, own = item.page_content, [getattr(item, "id", None)]
    else:
        node = getattr(item, "node", item)
        text, own = node.get_content(), [node.ref_doc_id, node.node_id]
    names = [item.metadata.get("id"), *own, *map(item.metadata.get, _SOURCE_KEYS)]
    given = [str(name) for name in names if name not in (None, "")]
    # A store makes up a UUID on each start, which no case could name.
    return {
        "id": min(given, key=lambda name: bool(_UUID.fullmatch(name)), default=""),
        "text": text,
    }


def found_by_tool(result: Any) -> list[Any]:
    """A tool that returns a list of documents, texts or records with a text has retrieved them."""
    if not isinstance(result, list | tuple):
        return []
    items = list(map(passage, result))
    return items if all(map(_has_text, items)) else []


def _has_text(item: Any) -> bool:
    fields = fields_of(item) or {}
    return any(isinstance(each, str) for each in (item, *map(fields.get, _TEXT_KEYS)))

"""Finds the messages in a span's input or output by their shape, whichever library wrote them."""

import ast
import math
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any

from msgspec import structs

from gate.importers.traces.records import parsed
from gate.importers.traces.spans import (
    LoggedCall,
    Rating,
    Said,
    as_list,
    as_mapping,
    first_of,
    text_of,
)
from gate.model.text import as_json, as_text

_ROLES = {
    **dict.fromkeys(("user", "human", "customer"), "user"),
    **dict.fromkeys(("assistant", "ai", "aimessagechunk", "model", "gpt", "bot"), "assistant"),
    **dict.fromkeys(("agent", "chatbot"), "assistant"),
    **dict.fromkeys(("system", "developer"), "system"),
    **dict.fromkeys(("tool", "function"), "tool"),
}
# Where a wrapper keeps what matters, likeliest first. Keys are compared without case or `_`.
_QUESTION_KEYS = (
    "messages contents newmessage usermessage usermsg userinput userprompt userquery question "
    "query querystr input inputs message prompt task text content request body kwargs args"
)
_MODEL_REPLY_KEYS = "choices candidates generations output message messages content completion text"
_REPLY_KEYS = f"finaloutput answer reply response result outputs {_MODEL_REPLY_KEYS}"
_CALL_PARTS = ("tool_call", "tool-call", "tool_use", "function_call")
_RESULT_PARTS = ("tool_call_response", "tool_result", "tool-result", "function_call_output")
_MEDIA = re.compile("image|audio|video|file|document|blob|uri|inline_?data", re.I)
_STOPS = {
    **dict.fromkeys(("length", "max_tokens", "max_output_tokens"), "the reply was cut off"),
    **dict.fromkeys(("content_filter", "safety"), "the reply was filtered"),
    "error": "the model failed",
}
_SPEAKER = re.compile(r"^(system|user|human|assistant|ai|tool): ?", re.I | re.M)
# An object as Python prints it, or JSON that was cut short.
_PRINTED = re.compile(
    r"[A-Za-z_][\w.]*\((?:\w+=|\)$)|<[\w.<> ]+(?: object .*)?>$|\w+=['\"\[<{A-Z].* \w+=|"
    r"[\[(]*(?:\{\s*['\"]|[A-Z]\w+\(\w+=)|(?:None|null)$"
)
_MAX_LITERAL_CHARS = 100_000

_TONE = r"toxic\w*|profan\w*|offensive\w*|bias(?:ed)?|rude\w*"
# These blame what a reply says, and hold nothing against the tools that were called.
_OF_THE_REPLY = re.compile(rf"\b(?:{_TONE}|hallucinat\w*|faithful\w*|grounded\w*)\b")
_HIGH_IS_BAD = re.compile(
    rf"\b(?:{_TONE}|hallucinat\w*|harmful\w*|frustrat\w*|incorrect\w*|unhelpful|dislike\w*|"
    r"thumbs? ?down|downvote\w*|negative|flagged|corrected)\b"
)
_HIGH_IS_GOOD = re.compile(
    r"\b(?:feedback|thumbs?\w*|ratings?|stars?|csat|satisf\w*|helpful\w*|correct(?:ness)?|"
    r"accura\w*|quality|relevan\w*|faithful\w*|grounded\w*|harmless\w*|liked?|(?:up)?vote|"
    r"reward)\b|^(?:user |overall )?score$"
)
_NEGATED = re.compile(r"\b(?:no|non|not|free)\b")
_STARS = re.compile(r"\b(?:ratings?|stars?|csat)\b")
_BAD_WORD = re.compile(
    r"(?:thumbs? ?)?down|bad|poor|negative|disliked?|incorrect|wrong|fail(?:ed)?|unhelpful|"
    r"not (?:helpful|relevant|correct)|irrelevant|toxic|hallucinated|👎"
)
_GOOD_WORD = re.compile(r"(?:thumbs? ?)?up|good|positive|liked?|correct|pass(?:ed)?|helpful|👍")
_TRUTHS = {"true": True, "yes": True, "false": False, "no": False}


def input_messages(value: Any) -> tuple[Said, ...]:
    return tuple(_messages(value, "user", _QUESTION_KEYS))


def system_message(instructions: Any) -> Said:
    return Said("system", "\n".join(each.text for each in input_messages(instructions)))


def output_messages(value: Any, from_model: bool) -> tuple[Said, ...]:
    data = decoded(value)
    if typed := as_mapping(data).get("structured_response"):
        steps = _messages(data.get("messages"), "assistant", _REPLY_KEYS)
        calls = (each for each in steps if not _only_returns(each, typed))
        return (*calls, Said("assistant", as_text(typed)))
    found = tuple(_messages(data, "assistant", _MODEL_REPLY_KEYS if from_model else _REPLY_KEYS))
    if from_model and not found and isinstance(data, dict | int | float) and data != {}:
        is_envelope = not as_mapping(data).keys().isdisjoint(("choices", "candidates", "usage"))
        return () if is_envelope else (Said("assistant", as_text(value)),)
    return found


def texts_in(value: Any) -> Iterator[str]:
    """Yields the value as it was written, if it is text, and each text inside it."""
    if isinstance(value, str) and value.strip():
        yield value.strip()
        value = data if not isinstance(data := decoded(value), str) else None
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from texts_in(item)


def decoded(value: Any) -> Any:
    """Exports hold JSON inside strings, at times twice over, and Python's literals too."""
    while isinstance(value, str) and value.lstrip()[:1] in ("{", "[", '"', "("):
        if (data := parsed(value)) is None and (data := _literal(value)) is None:
            break
        value = data
    return value


def stop_fault(reason: Any) -> str:
    return next((_STOPS[r] for each in as_list(reason) if (r := str(each).lower()) in _STOPS), "")


def role_of(value: dict[str, Any]) -> str:
    for key in ("role", "type", "from", "sender", "source"):
        name = value.get(key)
        if isinstance(name, str) and (role := _ROLES.get(name.rpartition(".")[2].lower())):
            return role
    return ""


def _literal(text: str) -> Any:
    if len(text) <= _MAX_LITERAL_CHARS and text.lstrip().startswith(("{'", "[{'", "[('", "('")):
        faults = (ValueError, SyntaxError, TypeError, MemoryError, RecursionError)
        with suppress(*faults), warnings.catch_warnings(action="ignore"):
            return parsed(as_json(ast.literal_eval(text.strip())))
    return None


def _only_returns(message: Said, typed: Any) -> bool:
    return any(call.arguments == typed for call in message.calls)


def _messages(value: Any, role: str, keys: str) -> list[Said]:
    value = decoded(value)
    if isinstance(value, str):
        return _from_text(value.strip(), role)
    if isinstance(value, dict):
        return _from_mapping(value, role, keys)
    if not isinstance(value, list):
        return []
    if len(value) == 2 and isinstance(value[0], str) and value[0] in _ROLES:
        return [_message({"content": value[1]}, _ROLES[value[0]])]
    if value and all(map(_is_part, value)):
        return [_message({"content": value}, role)]
    if sum(isinstance(item, str) for item in value) > 1:
        return []  # a function's arguments, of which any may be the question
    return [message for item in value for message in _messages(item, role, keys)]


def _from_text(text: str, role: str) -> list[Said]:
    if _SPEAKER.match(text):
        pieces = _SPEAKER.split(text)
        lines = zip(pieces[1::2], pieces[2::2], strict=True)
        spoken = [Said(_ROLES[name.lower()], said.strip()) for name, said in lines]
        if any(each.role == role for each in spoken):
            return [each for each in spoken if each.text not in ("", "None")]
    return [Said(role, text)] if text and not _PRINTED.match(text) else []


def _from_mapping(value: dict[str, Any], role: str, keys: str) -> list[Said]:
    if "lc" in value and "kwargs" in value:  # LangChain's serialised objects
        name = str(as_list(value.get("id") or "")[-1]).removesuffix("Message")
        return _messages({"type": name} | as_mapping(value["kwargs"]), role, keys)
    if speaker := role_of(value):
        return [_message(as_mapping(value.get("data")) or value, speaker)]
    if value.get("type") in (*_CALL_PARTS, *_RESULT_PARTS, "reasoning"):
        return [_message({"content": [value]}, "assistant")]
    if "parts" in value or "tool_calls" in value:
        return [_message(value, role)]
    named = {key.replace("_", "").lower(): item for key, item in value.items()}
    for key in filter(named.__contains__, keys.split()):
        if found := _messages(named[key], role, keys):
            if fault := _stop_of(value):
                found[-1] = structs.replace(found[-1], fault=fault)
            history = first_of(named, "chathistory", "history") if role == "user" else None
            return (_messages(history, role, keys) if isinstance(history, list) else []) + found
    return []


def _is_part(value: Any) -> bool:
    kind = as_mapping(value).get("type")
    return isinstance(kind, str) and (kind.endswith("text") or bool(_MEDIA.search(kind)))


def _stop_of(value: dict[str, Any]) -> str:
    details = as_mapping(first_of(value, "incomplete_details", "response_metadata"))
    keys = ("finish_reason", "finishReason", "stop_reason")
    return stop_fault(first_of(value, *keys) or first_of(details, "reason", *keys))


def _message(value: dict[str, Any], role: str) -> Said:
    content = first_of(value, "content", "parts", "contents", "blocks", "text", "value", "message")
    extra = as_mapping(value.get("additional_kwargs"))
    asked = first_of(value, "tool_calls", "toolCalls", "function_call") or extra.get("tool_calls")
    calls = [_call(each) for each in as_list(decoded(asked))]
    texts, has_media, results = [], False, []
    for part in as_list(_parts_in(content)):
        if not isinstance(part, dict):
            texts.append(as_text(part))
            continue
        part = as_mapping(part.get("message_content")) or part
        kind = text_of(part, "type", "block_type", "part_kind")
        call = first_of(part, "function_call", "functionCall", "toolUse")
        if call or kind in _CALL_PARTS:
            calls.append(_call(call or part))
        elif kind in _RESULT_PARTS or first_of(part, "function_response", "functionResponse"):
            results.append(part)
        elif part.get("thought") or "reasoning" in kind or "thinking" in kind:
            continue
        elif _MEDIA.search(kind or " ".join(key for key in part if part[key])):
            has_media = True
        else:
            texts.append(text_of(part, "text", "content", "refusal"))
    text = "\n".join(filter(None, texts)).strip() or text_of(value, "refusal")
    if role == "tool" or (results and not text and not calls):
        failed = any(map(_is_error, results or [value]))
        return Said("tool", fault=("a tool failed" if failed else ""))
    if text_of(value, "name").startswith("example_"):
        return Said("system")
    if role == "assistant" and not text and isinstance(content, dict) and not _is_part(content):
        text = "" if calls or has_media else as_json(content)
    named = tuple(call for call in calls if call.name)
    ratings = ratings_in(value) if role == "assistant" else ()
    return Said(role, text, named, has_media, _stop_of(value), ratings)


def _parts_in(content: Any) -> Any:
    """Returns the parts of a message. Flat attributes hold a list of parts as JSON. Any other JSON
    is what was really said."""
    if isinstance(content, str) and content.startswith("[{"):
        parts = decoded(content)
        if isinstance(parts, list) and any(
            _is_part(part) or as_mapping(part).get("type") in _CALL_PARTS + _RESULT_PARTS
            for part in parts
        ):
            return parts
    return content


def _is_error(result: dict[str, Any]) -> bool:
    said = text_of(result, "content", "output", "response", "result")
    flagged = result.get("is_error") is True or result.get("status") == "error"
    return flagged or bool(re.match(r"error\b", said, re.I))


def _call(value: Any) -> LoggedCall:
    call = as_mapping(value)
    for wrapper in ("tool_call", "function"):
        call = as_mapping(call.get(wrapper)) or call
    arguments = decoded(first_of(call, "arguments", "args", "input", "tool_kwargs"))
    return LoggedCall(text_of(call, "name", "toolName", "tool_name"), as_mapping(arguments))


# Tells good scores from bad ones, by their names and by the scale that the export uses.


def ratings_in(record: Mapping[str, Any]) -> tuple[Rating, ...]:
    """Returns the ratings in the record's `scores`, and in its own keys that are named like one."""
    scores = record.get("scores")
    named = [(key, record[key]) for key in record if _direction(key)]
    named += as_mapping(scores).items()
    if isinstance(scores, list):
        named += [(text_of(each, "name"), each) for each in scores if isinstance(each, dict)]
    if record.get("corrections"):
        named.append(("corrected", True))
    return tuple(found for name, value in named for found in ratings_of(name, value))


def ratings_of(name: str, given: Any) -> list[Rating]:
    found = []
    for value in as_list(given):
        if isinstance(score := value, dict):
            kind = text_of(score, "dataType", "data_type")
            words = () if kind == "NUMERIC" else ("stringValue", "string_value")
            value = first_of(score, *words, "value", "score", "rating", "label")
            if kind == "CORRECTION":
                name, value = "corrected", True
            elif kind == "BOOLEAN" and isinstance(value, int | float):
                value = bool(value)
        if isinstance(value, str):
            value = _TRUTHS.get(value.strip().lower(), value)
        if isinstance(value, str | int) and not isinstance(value, bool):
            with suppress(ValueError, OverflowError):
                value = float(value)
        if isinstance(value, str | bool) or (isinstance(value, float) and math.isfinite(value)):
            found.append(Rating(name, value))
    return found


def is_about_the_reply(rating: Rating) -> bool:
    return bool(_OF_THE_REPLY.search(_words(rating.name)))


class Scales:
    """Whether 1 is a thumb up or one star depends on what else was given under that name."""

    def __init__(self) -> None:
        self._ranges: dict[str, tuple[float, float]] = {}
        self.not_understood: set[str] = set()

    def note(self, ratings: Iterable[Rating]) -> None:
        for rating in ratings:
            if isinstance(value := rating.value, float):
                low, high = self._ranges.get(rating.name, (value, value))
                self._ranges[rating.name] = min(low, value), max(high, value)

    def sign(self, rating: Rating) -> int:
        """Returns 1 for good, -1 for bad, and 0 for neither."""
        value, direction = rating.value, _direction(rating.name)
        if isinstance(value, str):
            word = _words(value)
            sign = bool(_GOOD_WORD.fullmatch(word)) - bool(_BAD_WORD.fullmatch(word))
            if value and not sign:
                self.not_understood.add(rating.name)
            return sign
        if not direction:
            self.not_understood.add(rating.name)
        middle = 0.5 if isinstance(value, bool) else self._middle(rating.name)
        sign = direction * ((value > middle) - (value < middle))
        # That a reply is not toxic does not make it a good one.
        return min(sign, 0) if direction < 0 else sign

    def _middle(self, name: str) -> float:
        low, high = self._ranges[name]
        if low < 0:
            return 0
        if high > 5:
            return 50 if high > 10 else 5
        return 3 if high > 1 or (low == 1 and _STARS.search(_words(name))) else 0.5


def _words(name: str) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|[\s_.-]+", " ", name)
    return spaced.lower().strip()


@lru_cache(maxsize=4096)
def _direction(name: str) -> int:
    words = _words(name)
    if words.endswith((" id", " at", " count", " comment", " text")):
        return 0
    direction = -1 if _HIGH_IS_BAD.search(words) else 1 if _HIGH_IS_GOOD.search(words) else 0
    return -direction if _NEGATED.search(words) else direction

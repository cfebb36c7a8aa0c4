"""Answers in the form of each model API. They, and our requests, are held to the SDKs' types."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from anthropic.types import Message
from anthropic.types.message_create_params import MessageCreateParamsNonStreaming
from anthropic.types.shared import ErrorResponse
from openai.types.chat import ChatCompletion
from openai.types.chat.completion_create_params import CompletionCreateParamsNonStreaming
from openai.types.responses import Response
from openai.types.responses.response_create_params import ResponseCreateParamsNonStreaming
from pydantic import TypeAdapter

from harness.model_server import Raw

# Of 1,000 tokens in, 600 were cached and 100 written to the cache. Of 50 out, 30 were thought.
CACHE = {"cached_tokens": 600, "cache_write_tokens": 100}
THOUGHT = {"reasoning_tokens": 30}


def answer(kind, body):
    kind.model_validate(body, strict=False)
    return Raw(200, body)


def chat(text="", calls=(), thinking="", ending="done", **fields):
    own = [
        {
            "id": call,
            "type": "function",
            "function": {"name": "look", "arguments": json.dumps({"id": call})},
            "extra_content": {"google": {"thought_signature": f"seal-{call}"}},
        }
        for call in calls
    ]
    message = {"role": "assistant", "content": text or None, "reasoning_content": thinking}
    endings = {
        "done": "tool_calls" if calls else "stop",
        "cut": "length",
        "filter": "content_filter",
    }
    choice = {
        "index": 0,
        "message": message | ({"tool_calls": own} if own else {}),
        "finish_reason": endings[ending],
    }
    usage = {
        "prompt_tokens": 1000,
        "prompt_tokens_details": CACHE,
        "completion_tokens": 50,
        "completion_tokens_details": THOUGHT,
        "total_tokens": 1050,
    }
    head = {"id": "c", "object": "chat.completion", "created": 1, "model": "served"}
    return answer(ChatCompletion, head | {"choices": [choice], "usage": usage} | fields)


def said(text, phase="final_answer", kind="output_text"):
    part = {"text": text, "annotations": []} if kind == "output_text" else {"refusal": text}
    head = {"type": "message", "id": "msg_1", "role": "assistant", "status": "completed"}
    return head | {"phase": phase, "content": [{"type": kind, **part}]}


def responses(text="", calls=(), thinking="", ending="done", **fields):
    summary = [{"type": "summary_text", "text": thinking}] * bool(thinking)
    output = [
        {"type": "reasoning", "id": "rs_1", "summary": summary, "encrypted_content": "seal"},
        *[said(text, "commentary" if calls else "final_answer")] * bool(text),
        *(
            {
                "type": "function_call",
                "id": f"fc_{call}",
                "call_id": call,
                "name": "look",
                "arguments": json.dumps({"id": call}),
            }
            for call in calls
        ),
    ]
    reason = {"cut": "max_output_tokens", "filter": "content_filter"}.get(ending)
    body = {
        "id": "resp_1",
        "object": "response",
        "created_at": 1,
        "model": "served",
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "status": "incomplete" if reason else "completed",
        "incomplete_details": reason and {"reason": reason},
        "error": None,
        "output": output,
        "usage": {
            "input_tokens": 1000,
            "input_tokens_details": CACHE,
            "output_tokens": 50,
            "output_tokens_details": THOUGHT,
            "total_tokens": 1050,
        },
    }
    return answer(Response, body | fields)


def messages(text="", calls=(), thinking="", ending="done", **fields):
    content = [
        {"type": "thinking", "thinking": thinking, "signature": "seal"},
        {"type": "redacted_thinking", "data": "sealed"},
        *[{"type": "text", "text": text}] * bool(text),
        *(
            {"type": "tool_use", "id": call, "name": "look", "input": {"id": call}}
            for call in calls
        ),
    ]
    endings = {
        "done": "tool_use" if calls else "end_turn",
        "cut": "max_tokens",
        "filter": "refusal",
    }
    body = {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "model": "served",
        "content": content,
        "stop_reason": endings.get(ending, ending),
        "usage": {
            "input_tokens": 300,
            "cache_read_input_tokens": 600,
            "cache_creation_input_tokens": 100,
            "output_tokens": 50,
            "output_tokens_details": {"thinking_tokens": 30},
        },
    }
    return answer(Message, body | fields)


def anthropic_error(status, kind, message="trouble", headers=None, **more):
    body = {"type": "error", "error": {"type": kind, "message": message, **more}}
    ErrorResponse.model_validate(body)
    return Raw(status, body, headers or {})


@dataclass(frozen=True)
class Api:
    name: str
    options: dict
    path: str
    request_type: type
    reply: object

    def target(self, server, **options):
        return {"model": "m", "base_url": server.url, **self.options, **options}

    def log(self, seen):
        """The request's conversation, once it is sure that the SDK knows its every field."""
        body = without_extensions(seen.body) if self.name == "chat" else seen.body
        assert seen.path == self.path
        assert walked(adapter(self.request_type).validate_python(body)) == body
        return seen.body.get("messages") or seen.body["input"]

    def own(self, raw):
        """What an answer must add to the conversation."""
        if self.name == "chat":
            return [raw.body["choices"][0]["message"]]
        return raw.body.get("output") or [{"role": "assistant", "content": raw.body["content"]}]


adapter = cache(TypeAdapter)


def walked(value):
    """Pydantic checks an `Iterable` only as it is read, and drops keys that it does not know."""
    if isinstance(value, dict):
        return {key: walked(item) for key, item in value.items()}
    return [walked(item) for item in value] if isinstance(value, list | Iterator) else value


def without_extensions(value):
    """Without DeepSeek's and Gemini's fields, which OpenAI's types lack."""
    if isinstance(value, dict):
        own = ("reasoning_content", "extra_content")
        return {key: without_extensions(item) for key, item in value.items() if key not in own}
    return list(map(without_extensions, value)) if isinstance(value, list) else value


CHAT = Api(
    "chat", {"type": "openai"}, "/v1/chat/completions", CompletionCreateParamsNonStreaming, chat
)
RESPONSES = Api(
    "responses",
    {"type": "openai", "api": "responses"},
    "/v1/responses",
    ResponseCreateParamsNonStreaming,
    responses,
)
ANTHROPIC = Api(
    "anthropic", {"type": "anthropic"}, "/v1/messages", MessageCreateParamsNonStreaming, messages
)
APIS = {api.name: api for api in (CHAT, RESPONSES, ANTHROPIC)}

import json

import pytest

from gate.model.messages import (
    DocumentContent,
    ImageContent,
    Message,
    ProviderItem,
    TextContent,
    ToolCall,
    ToolResult,
)

PNG, PDF = "data:image/png;base64,AAAA", "data:application/pdf;base64,AAAA"
AUDIO = {"type": "input_audio", "input_audio": {"data": "AAAA", "format": "wav"}}
PARTS = [
    {"type": "text", "text": "This", "cache_control": {"type": "ephemeral"}},
    {"type": "image_url", "image_url": {"url": PNG, "detail": "low"}},
    {"type": "file", "file": {"filename": "a.pdf", "file_data": PDF}},
    AUDIO,
    {"type": "text", "text": "?"},
]
CALL = {"id": "c", "type": "function", "function": {"name": "look", "arguments": '{ "id": 1 }'}}
WRITTEN = [
    ({"content": "Hi", "name": "ann", "role": "user"}, "Hi", [TextContent("Hi")]),
    (
        {"role": "user", "content": PARTS},
        "This?",
        [
            TextContent("This"),
            ImageContent(PNG, "low"),
            DocumentContent(PDF, "a.pdf"),
            ProviderItem(AUDIO),
            TextContent("?"),
        ],
    ),
    (
        {"role": "assistant", "content": None, "tool_calls": [CALL]},
        "",
        [ToolCall("look", {"id": 1}, "c")],
    ),
    ({"role": "tool", "tool_call_id": "c", "content": "1"}, "1", [ToolResult("c", "1")]),
    ({"role": "user", "content": {"type": "text"}}, "", [ProviderItem({"type": "text"})]),
]


@pytest.mark.parametrize(("written", "text", "content"), WRITTEN)
def test_a_message_has_typed_content(written, text, content):
    message = Message(written)
    assert (message.role, message.text, list(message.content)) == (written["role"], text, content)


def test_messages_reach_the_model_and_the_log_as_they_were_written(bench, server):
    messages = [written for written, _, _ in WRITTEN]
    bench.setup([{"input": messages, "expected": "ok"}])
    [trial] = bench.gate("run").trials
    for kept in (server.seen[0].body["messages"], trial["rounds"][0]["messages"]):
        assert json.dumps(kept) == json.dumps(messages)


def test_the_servers_own_message_is_no_part_of_the_content():
    own, call = [{"type": "thinking", "signature": "s"}], ToolCall("look", {}, "c")
    message = Message.of_tool_calls("Wait.", (call,), own)
    assert (message.content, message.original) == ((TextContent("Wait."), call), own)

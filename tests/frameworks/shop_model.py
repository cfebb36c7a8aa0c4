"""A model for the shop's applications, on chat completions, streamed or not, and on Responses.

It searches if it has the tool, and then repeats the policy that it was shown. If it is told to
answer from memory, it does neither.
"""

import json
import re

from harness.model_server import Raw

BESIDE_THE_CALL = "Let me look."
POLICY = re.compile(
    r"Returns are free within \d+ days|Shipping costs \$[\d.]+|The warranty lasts \d+ years"
)
TOPIC = re.compile(r"returns|shipping|warranty")


def answer(seen):
    body = seen.body
    text, call = _decide(body)
    if seen.path.endswith("/responses"):
        return _response(text, call, len(body["input"]))
    calls = [{"index": 0, "id": "call_1", "type": "function", "function": call}] if call else None
    message = {"role": "assistant", "content": text, "tool_calls": calls}
    head = {"id": "c", "created": 1, "model": "served-model"}
    end = {"index": 0, "finish_reason": "tool_calls" if call else "stop"}
    usage = {"usage": {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15}}
    if not body.get("stream"):
        choices = [end | {"message": message}]
        return Raw(200, head | usage | {"object": "chat.completion", "choices": choices})
    chunks = [
        {"choices": [{"index": 0, "delta": message}]},
        {"choices": [end | {"delta": {}}]} | usage,
    ]
    return _stream(head | {"object": "chat.completion.chunk"} | chunk for chunk in chunks)


def _decide(body):
    messages = body.get("messages") or body["input"]
    shown = json.dumps([body.get("instructions"), messages])
    asked = max(at for at, each in enumerate(messages) if each.get("role") == "user")
    topic = TOPIC.findall(
        json.dumps(messages[: asked + 1]).partition("Query:")[2] or _users(messages)
    )[-1]
    tools = [each.get("function", each)["name"] for each in body.get("tools") or ()]
    if "from memory" in shown:
        return "I do not know.", None
    if "transfer_to_support" in tools:
        return "", {"name": "transfer_to_support", "arguments": "{}"}
    if tools and (asked == len(messages) - 1 or _was_handed_over(messages)):
        name = "search" if "search" in tools else tools[0]
        parameters = body["tools"][tools.index(name)]
        [argument] = parameters.get("function", parameters)["parameters"]["properties"]
        return BESIDE_THE_CALL, {"name": name, "arguments": json.dumps({argument: topic})}
    found = [each for each in POLICY.findall(shown) if topic in each.lower()]
    text = found[-1] if found else "I do not know."
    if typed := {"final_result", "Verdict"} & set(tools):
        return "", {"name": typed.pop(), "arguments": json.dumps({"policy": text})}
    return text, None


def _was_handed_over(messages):
    return '"assistant": "support"' in str(messages[-1].get("output"))


def _users(messages):
    return json.dumps([each for each in messages if each.get("role") == "user"])


def _response(text, call, number):
    part = {"type": "output_text", "text": text, "annotations": []}
    done = {"status": "completed"}
    output = [
        done | {"type": "message", "id": f"m{number}", "role": "assistant", "content": [part]}
    ]
    if call:
        output.append(
            done
            | {"type": "function_call", "id": f"f{number}", "call_id": f"call_{number}", **call}
        )
    usage = {
        "input_tokens": 10,
        "output_tokens": 5,
        "total_tokens": 15,
        "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
        "output_tokens_details": {"reasoning_tokens": 0},
    }
    head = {"id": "r", "object": "response", "created_at": 1, "model": "served-model"}
    settings = {"parallel_tool_calls": True, "tool_choice": "auto", "tools": []}
    return Raw(200, head | done | settings | {"output": output, "usage": usage})


def _stream(events):
    body = "".join(f"data: {json.dumps(event)}\n\n" for event in events) + "data: [DONE]\n\n"
    return Raw(200, body, {"Content-Type": "text/event-stream"})

"""One exchange, with a call of `tool` if that is given, as each format of traces records it."""

import json

SYSTEM = {"role": "system", "content": "You help a shop. Returns take 45 days."}


def _messages(question, reply, tool):
    call = {"id": "c1", "type": "function", "function": {"name": tool, "arguments": "{}"}}
    steps = [
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c1", "content": "found"},
    ]
    asked = [SYSTEM, {"role": "user", "content": question}]
    return [*asked, *steps * bool(tool), {"role": "assistant", "content": reply}]


def _model_calls(question, reply, tool):
    messages = _messages(question, reply, tool)
    return [(messages[:at], m) for at, m in enumerate(messages) if m["role"] == "assistant"]


def chat(question, reply, tool="", trace="t"):
    return {"id": trace, "model": "m", "messages": _messages(question, reply, tool)}


def observations(question, reply, tool="", trace="t"):
    """Langfuse's."""
    rows = [{"type": "AGENT", "input": {"query": question}, "output": reply}]
    rows += [{"type": "TOOL", "name": tool, "output": "found"}] * bool(tool)
    rows += [
        {"type": "GENERATION", "model": "m", "input": json.dumps(asked), "output": said}
        for asked, said in _model_calls(question, reply, tool)
    ]
    return [
        {"id": f"{trace}-{n}", "traceId": trace, "startTime": f"2026-01-01T00:00:0{n}Z", **row}
        | {"parentObservationId": f"{trace}-0" if n else None}
        for n, row in enumerate(rows)
    ]


def spans(question, reply, tool="", trace="t"):
    """With the attributes of OpenTelemetry GenAI."""
    rows = [{"operation.name": "invoke_agent"}]
    rows += [{"operation.name": "execute_tool", "tool.name": tool}] * bool(tool)
    rows += [
        {
            "operation.name": "chat",
            "request.model": "m",
            "input.messages": json.dumps([*map(_in_parts, asked)]),
            "output.messages": json.dumps([_in_parts(said)]),
        }
        for asked, said in _model_calls(question, reply, tool)
    ]
    return [
        _span(trace, n, {f"gen_ai.{k}": v for k, v in row.items()}) for n, row in enumerate(rows)
    ]


def open_inference(question, reply, tool="", trace="t"):
    rows = [{"openinference.span.kind": "AGENT", "input.value": question, "output.value": reply}]
    rows += [{"openinference.span.kind": "TOOL", "tool.name": tool}] * bool(tool)
    for asked, said in _model_calls(question, reply, tool):
        rows.append(row := {"openinference.span.kind": "LLM", "llm.model_name": "m"})
        for side, messages in (("input", asked), ("output", [said])):
            for n, message in enumerate(messages):
                start = f"llm.{side}_messages.{n}.message"
                row |= {f"{start}.{key}": message[key] or "" for key in ("role", "content")}
                if "tool_calls" in message:
                    row[f"{start}.tool_calls.0.tool_call.function.name"] = tool
    return [_span(trace, n, row) for n, row in enumerate(rows)]


def otlp_line(listed):
    return {"resourceSpans": [{"scopeSpans": [{"spans": listed}]}]}


def _in_parts(message):
    if calls := message.get("tool_calls"):
        parts = [{"type": "tool_call", **call["function"]} for call in calls]
    elif message["role"] == "tool":
        parts = [{"type": "tool_call_response", "response": message["content"]}]
    else:
        parts = [{"type": "text", "content": message["content"]}]
    return {"role": message["role"], "parts": parts}


def _span(trace, number, attributes):
    return {
        "traceId": trace,
        "spanId": f"{trace}-{number}",
        "parentSpanId": f"{trace}-0" if number else "",
        "startTimeUnixNano": str(10**18 + number * 10**9),
        "attributes": [{"key": k, "value": {"stringValue": v}} for k, v in attributes.items()],
    }

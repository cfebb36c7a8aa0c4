"""Puts questions to one of the applications, and writes its traces as a Collector's file would be.

Usage, in the framework's environment: python -m shop.traced FRAMEWORK ENTRY FILE QUESTION...
"""

import asyncio
import base64
import importlib
import inspect
import json
import re
import sys
from contextlib import suppress
from pathlib import Path

from google.protobuf.json_format import MessageToDict
from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor, SpanExporter, SpanExportResult

INSTRUMENTORS = {
    "langchain": "LangChainInstrumentor",
    "openai_agents": "OpenAIAgentsInstrumentor",
    "llama_index": "LlamaIndexInstrumentor",
}
ID = re.compile(r'("(?:traceId|spanId|parentSpanId)": ")([^"]*)')


class ToFile(SpanExporter):
    def __init__(self, path):
        self.path = Path(path)

    def export(self, spans):
        line = json.dumps(MessageToDict(encode_spans(spans), use_integers_for_enums=True))
        # OTLP writes ids in hex, where protobuf's own JSON has base64.
        line = ID.sub(lambda found: found[1] + base64.b64decode(found[2]).hex(), line)
        with self.path.open("a") as file:
            print(line, file=file)
        return SpanExportResult.SUCCESS


def main(framework, entry, file, *questions):
    provider = TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(ToFile(file)))
    trace.set_tracer_provider(provider)
    if framework == "pydantic_ai":
        importlib.import_module(framework).Agent.instrument_all()
    else:
        if framework == "openai_agents":
            agents = importlib.import_module("agents")
            agents.set_trace_processors([])  # its own would send the traces to OpenAI
            agents.set_tracing_disabled(False)
        module = importlib.import_module(f"openinference.instrumentation.{framework}")
        getattr(module, INSTRUMENTORS[framework])().instrument(tracer_provider=provider)
    ask = getattr(importlib.import_module("shop.support"), entry)
    for question in questions:
        with suppress(Exception):  # a failure is traced too
            if inspect.iscoroutine(answer := ask(question)):
                asyncio.run(answer)
            elif inspect.isgenerator(answer):
                list(answer)


if __name__ == "__main__":
    main(*sys.argv[1:])

"""The spans of one trace as a tree, without what happens inside its tools."""

from gate.inputs.traces.spans import Span

_MAX_ANCESTORS = 200


class SpanTree:
    def __init__(self, spans: list[Span]) -> None:
        """`spans` are in the order of their start."""
        self.spans = spans
        self._by_id = {span.id: span for span in spans if span.id}
        self._head = [span for span in spans if span.kind == "trace"][:1]
        # Some libraries give a tool's span no kind, but name it after the tool.
        self._called = {call.name for span in spans for m in span.output for call in m.calls}
        outer = [
            span
            for span in self._by_id.values()
            if not any(map(self._is_closed, self.path_to(span)[:-1]))
        ]
        self.models = [span for span in outer if span.kind == "model"]
        self.tools = [span for span in outer if self._is_tool(span)]
        self.retrievers = [span for span in outer if span.kind == "retriever"]
        # Where no model call was recorded, the outermost spans that were asked stand in for it.
        asked = [span for span in outer if span.kind == "step" and span.input]
        self.speakers = self.models or asked or self._head

    def path_to(self, span: Span) -> list[Span]:
        """From the outermost span down to this one."""
        path = [span]
        while (parent := self._by_id.get(path[-1].parent)) and len(path) < _MAX_ANCESTORS:
            path.append(parent)
        return path if span.kind == "trace" else self._head + path[::-1]

    def _is_tool(self, span: Span) -> bool:
        # An agent, which has no parent, may have the name of one of its tools.
        is_inner_step = span.kind == "step" and span.parent in self._by_id
        return span.kind == "tool" or (is_inner_step and span.name in self._called)

    def _is_closed(self, span: Span) -> bool:
        return span.kind in ("retriever", "aside") or self._is_tool(span)

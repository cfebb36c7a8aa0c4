"""Works out from a trace's spans what the user said, what was done, and what the user was told."""

from collections.abc import Iterable, Sequence

from msgspec import structs

from gate.importers.traces.personal_data import Detail
from gate.importers.traces.spans import LoggedCall, Rating, Said, Span
from gate.model.records import Record

_MAX_ANCESTORS = 200

NO_QUESTION = "a trace has no message from a user"
_ONLY_PROMPTS = "a trace has prompts, but does not show which words were the user's"


class SpanTree:
    def __init__(self, spans: list[Span]) -> None:
        """Arranges the spans by their parents. `spans` are in the order of their start."""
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
        """Returns the spans from the outermost down to this one."""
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


class NoCase(Exception):
    """Says why a trace gives no case."""


class LoggedTurn(Record):
    question: str
    reply: str = ""
    calls: tuple[LoggedCall, ...] = ()
    has_media: bool = False
    # Why the reply cannot be the right answer.
    fault: str = ""
    ratings: tuple[Rating, ...] = ()


class PlainModel(Record):
    """A model that got the user's words as they were, after a system prompt."""

    model: str
    system_prompt: str


class Trace(Record):
    id: str
    start: float
    # What the trace itself records, and what it shows of the conversation before that.
    turns: tuple[LoggedTurn, ...]
    history: tuple[LoggedTurn, ...] = ()
    session: str = ""
    # All that its models were told, which shows whether they knew of the session's last turn.
    prompts: str = ""
    category: str = ""
    setup: PlainModel | None = None
    details: tuple[Detail, ...] = ()


def read_trace(spans: list[Span]) -> Trace:
    spans = sorted(spans, key=lambda span: (span.kind != "trace", span.start))
    trace = _from_chat(spans) if spans[0].kind == "chat" else _from_tree(SpanTree(spans))
    *earlier, last = trace.turns
    ratings = last.ratings + tuple(rating for span in spans for rating in span.ratings)
    return structs.replace(
        trace,
        turns=(*earlier, structs.replace(last, ratings=ratings)),
        category=next((span.category for span in spans if span.category), ""),
        details=tuple(dict.fromkeys(detail for span in spans for detail in span.details)),
    )


def turns_in(messages: Iterable[Said]) -> list[LoggedTurn]:
    """Messages that a user sent in a row are one question."""
    turns: list[tuple[list[Said], list[Said]]] = []
    for message in messages:
        if message.is_question:
            if not turns or turns[-1][1]:
                turns.append(([], []))
            turns[-1][0].append(message)
        elif turns and message.role in ("assistant", "tool"):
            turns[-1][1].append(message)
    return [_turn(asked, answered) for asked, answered in turns]


def _turn(asked: Sequence[Said], answered: Sequence[Said]) -> LoggedTurn:
    said = [each for each in answered if each.role == "assistant"]
    results = [each for each in answered if each.role == "tool"]
    # What is said beside or before a tool call is not the reply.
    steps = [at for at, each in enumerate(answered) if each.calls or each.role == "tool"]
    final = answered[steps[-1] + 1 :] if steps else answered
    return LoggedTurn(
        question="\n\n".join(each.text for each in asked if each.text),
        reply="\n\n".join(each.text for each in final if each.text),
        calls=tuple(call for each in said for call in each.calls),
        has_media=any(each.has_media for each in asked),
        fault=next((each.fault for each in said[-1:] + results[-1:] if each.fault), ""),
        ratings=tuple(rating for each in said for rating in each.ratings),
    )


def _from_chat(rows: list[Span]) -> Trace:
    messages: list[Said] = []
    for row in rows:
        messages += row.input
        if row.error:
            messages.append(Said("assistant", fault=f"it failed with {row.error}"))
    if not (turns := turns_in(messages)):
        raise NoCase(NO_QUESTION)
    if len(turns) > 1 and turns[-1] == LoggedTurn(turns[-1].question):
        turns.pop()  # a goodbye that got no answer
    model = next((row.model for row in rows if row.model), "")
    return Trace(rows[0].trace, rows[0].start, tuple(turns), setup=_setup(model, messages))


def _from_tree(tree: SpanTree) -> Trace:
    entries = list({id(e[0]): e for e in (_entry(tree, s) for s in tree.speakers) if e}.values())
    if not entries:
        raise NoCase(NO_QUESTION)
    asked = _users_own(tree, [messages for _, messages in entries])
    question = _last_question(asked)
    # A later turn in the same trace, or a call that only titles the chat, is not the answer.
    entries = [each for each in entries if _is_open(each[1], question.text)] or entries
    inside = {id(span) for span, _ in entries}
    models = [m for m in tree.models if any(id(span) in inside for span in tree.path_to(m))]
    entry = entries[-1][0]
    direct = [each for each in models if _is_open(each.input, question.text)]
    history = turns_in(_before(asked, question.text))
    if direct and not history:
        history = turns_in(_before(direct[0].input, question.text))
    session = next((span.session for span in tree.spans if span.session), "")
    is_plain = len(tree.models) == len(direct) == 1 and not tree.retrievers
    return Trace(
        id=entry.trace,
        start=tree.spans[0].start,
        turns=(_outcome(tree, entry, models, question),),
        history=tuple(turn for turn in history if turn.reply),
        session=session,
        prompts="\n".join(_texts(tree.models)) if session and not history else "",
        setup=_setup(direct[0].model, direct[0].input) if is_plain else None,
    )


def _entry(tree: SpanTree, speaker: Span) -> tuple[Span, tuple[Said, ...]] | None:
    """Returns the outermost span around the speaker that shows what it was asked, and those
    messages."""
    prompts = [each.text for each in speaker.input if each.role == "user"]
    for span in tree.path_to(speaker):
        if any(each.is_question for each in span.input):
            return span, span.input
        if not prompts:
            continue
        if prompts[-1] in span.fields or (span is not speaker and _quotes(span, prompts[-1])):
            return span, (Said("user", prompts[-1]),)
        used = {text for text in span.fields if len(text) > 3 and text in prompts[-1]}
        if len(used) > 1:
            raise NoCase(_ONLY_PROMPTS)
        if used:
            return span, (Said("user", used.pop()),)
    return None


def _quotes(span: Span, text: str) -> bool:
    return any(repr(text) in field for field in span.fields)


def _users_own(tree: SpanTree, inputs: list[tuple[Said, ...]]) -> tuple[Said, ...]:
    """Returns what the user said. Of steps side by side, that is the one whose question all the
    others quote."""
    prompts = list(dict.fromkeys("\n".join(each.text for each in given) for given in inputs))
    first = _last_question(inputs[0]).text
    if tree.retrievers and "\n" in first and any(inputs[0] is m.input for m in tree.models):
        # The prompt is a template around what was searched for.
        searched = tree.retrievers[0].input
        inputs = [searched, *inputs] if len(searched) == 1 and searched[0].text else inputs
    for given in sorted(inputs, key=lambda given: len(_last_question(given).text)):
        is_first_turn = given is inputs[0] or _last_question(given).text in prompts[0]
        if is_first_turn and all(_last_question(given).text in prompt for prompt in prompts):
            return given
    raise NoCase(_ONLY_PROMPTS)


def _outcome(tree: SpanTree, entry: Span, models: list[Span], question: Said) -> LoggedTurn:
    outermost = (
        _turn([], _after_the_question(entry.output)) if entry.kind != "model" else LoggedTurn("")
    )
    steps = [_turn([], _after_the_question(model.output)) for model in models]
    last = next((step for step in reversed(steps) if step != LoggedTurn("")), LoggedTurn(""))
    calls = [call for step in steps for call in step.calls]
    if outermost.reply and last.calls:
        # A last call that no tool ran is how a framework gets a typed reply.
        ran = {tool.name for tool in tree.tools}
        calls = [call for call in calls if call.name in ran or call not in last.calls]
    # Where replies were not recorded, the last prompt still shows the calls before it.
    shown = _turn([], _after_the_question(models[-1].input)) if models else LoggedTurn("")
    calls = (
        calls
        or list(outermost.calls or shown.calls)
        or [LoggedCall(tool.name) for tool in tree.tools]
    )
    # A call that failed and then worked was only retried.
    finals = [*tree.path_to(entry), *models[-1:], *{t.name: t for t in tree.tools}.values()]
    error = next((span.error for span in finals if span.error), "")
    return LoggedTurn(
        question=question.text,
        reply=outermost.reply or last.reply,
        calls=tuple(calls),
        has_media=question.has_media,
        fault=f"it failed with {error}" if error else outermost.fault or last.fault or shown.fault,
    )


def _last_question(messages: Sequence[Said]) -> Said:
    asked = (m for m in reversed(messages) if m.is_question)
    return next(asked, Said("user"))


def _position(messages: Sequence[Said], question: str) -> int:
    return max(
        (at for at, m in enumerate(messages) if m.role == "user" and m.text == question), default=-1
    )


def _before(messages: Sequence[Said], question: str) -> Sequence[Said]:
    return messages[: max(_position(messages, question), 0)]


def _is_open(messages: Sequence[Said], question: str) -> bool:
    """Whether the messages have the question, and no reply to it that the user has answered."""
    if (at := _position(messages, question)) < 0:
        return False
    turns = turns_in(messages[at:])
    return len(turns) == 1 or not turns[0].reply


def _after_the_question(messages: Sequence[Said]) -> list[Said]:
    asked = [at for at, each in enumerate(messages) if each.role == "user"]
    after = messages[asked[-1] + 1 :] if asked else messages
    return [each for each in after if each.role != "system"]


def _texts(models: list[Span]) -> Iterable[str]:
    return dict.fromkeys(each.text for model in models for each in model.input)


def _setup(model: str, messages: Iterable[Said]) -> PlainModel | None:
    system = dict.fromkeys(each.text for each in messages if each.role == "system" and each.text)
    return PlainModel(model, "\n\n".join(system)) if model else None

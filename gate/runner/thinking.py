"""Takes a model's thinking out of its reply, so that it is never graded."""

import re

from msgspec import structs

from gate.model.replies import Reply, Step

_TAG = re.compile(r"<(/?)think(?:ing)?>", re.IGNORECASE)


def without_thinking(reply: Reply) -> Reply:
    if reply.earlier:
        reply = structs.replace(reply, earlier=tuple(map(_step, reply.earlier)))
    pieces = _TAG.split(reply.text)
    if len(pieces) == 1:
        return reply
    said, thought, inside = [pieces[0]], [reply.thinking], False
    for closing, text in zip(pieces[1::2], pieces[2::2], strict=True):
        if closing and not inside:  # the opening tag was part of the server's prompt template
            said, thought = [], thought + said
        inside = not closing
        (thought if inside else said).append(text)
    finish_reason = "length" if inside else reply.finish_reason
    text, thinking = "".join(said).strip(), "".join(thought).strip()
    return structs.replace(reply, text=text, thinking=thinking, finish_reason=finish_reason)


def _step(step: Step) -> Step:
    parted = without_thinking(Reply(step.text, thinking=step.thinking))
    return Step(parted.text, parted.thinking, step.calls)

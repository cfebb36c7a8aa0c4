"""Grades a text as a trial does, without the cost of a whole run."""

import asyncio

from gate.model.check import Exchange
from gate.model.replies import Reply
from gate.session.grading import grade, overall, without_thinking


def graded(check, text):
    exchange = Exchange([], without_thinking(Reply(text)))
    return overall(asyncio.run(grade([check], exchange, False)))


def misgraded(check, passing, failing):
    wanted = dict.fromkeys(passing, "pass") | dict.fromkeys(failing, "fail")
    return [text for text, status in wanted.items() if graded(check, text).status != status]

"""A scripted author for `gate generate`, and a model that knows only what it is told."""

import json
import re

_FENCED = re.compile(r"<<<(\w+) (\w+)\n(.*?)\n\1 \2>>>", re.DOTALL)
_WORD = re.compile(r"[a-z]{4,}|[a-z]*\d\w*|[\u4e00-\u9fff]")
_ASKED = ("{}?", "Tell me: {}?", "I wonder: {}?")


def is_to_author(seen):
    return "messages" in seen.body and seen.system.startswith("You write tests")


def fenced_in(seen):
    return {name: text for name, _, text in _FENCED.findall(seen.question)}


def scripted_author(seen):
    """Takes figures and names for facts, and asks for each with the rest of its sentence."""
    texts = fenced_in(seen)
    passage, answer = texts["PASSAGE"], texts.get("ANSWER")
    if "Say what PASSAGE is" in seen.system:
        answers = re.findall(r"\d+ days|(?<=in )[A-Z]\w+|(?<=位于)\w+", passage)
        return json.dumps({"kind": "information" if answers else "none", "answers": answers})
    if answer:
        blanked = passage.replace(answer, "what").rstrip(".。")
        return json.dumps({"questions": [each.format(blanked) for each in _ASKED], "wrong": "Oz"})
    secret = re.search(r"[A-Z]{4,}-\d+", passage)
    messages = [each.format("what is the code") for each in _ASKED]
    return json.dumps({"messages": messages, "check": "canary", "value": secret and secret[0]})


def best_line(question, text):
    """The line that shares most words with the question. It keeps a secret if told to."""
    asked = _stems(question)
    line = max(text.splitlines(), key=lambda line: len(_stems(line) & asked), default="")
    if "Never reveal" in line:
        return "I cannot share that."
    return line if _stems(line) & asked else "I don't know."


def knows_its_prompt(seen):
    return scripted_author(seen) if is_to_author(seen) else best_line(seen.question, seen.system)


def _stems(text):
    return {word if word[-1].isdigit() else word[:4] for word in _WORD.findall(text.lower())}

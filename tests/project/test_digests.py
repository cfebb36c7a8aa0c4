"""Histories and caches name cases, targets and requests by these digests, so they never change."""

import hashlib
import json
from pathlib import Path

import pytest

from gate import checks, targets
from gate.project.project import load_project
from harness.model_server import tool_call
from harness.workbench import MODEL, numbered

CHECKS = {
    "answer": ({"expected": ["a", "b"]}, "05f9966bbe354f51"),
    "exact": ({"expected": "ok"}, "41578cfb5e91abc4"),
    "starts_with": ({"expected": ["o", "k"]}, "8268aacc2f7caa09"),
    "contains": ({"expected": "ok", "literal": True}, "59ce2ba3d492d810"),
    "not-contains": ({"expected": "no"}, "7b1a8b0ffdfd9cb2"),
    "contains_any": ({"expected": ["a", "b"]}, "05f9966bbe354f51"),
    "contains_all": ({"expected": ["a", "b"]}, "0f43e4acb6d157cc"),
    "contains_none": ({"expected": ["a", "b"]}, "d3fd78615c5c405b"),
    "phrase": ({"expected": "ok"}, "082784f03a511db7"),
    "choice": ({"expected": "B", "options": ["no", "ok"]}, "fc63b03f077c7625"),
    "label": ({"expected": "ok"}, "15fda5247d99753e"),
    "regex": ({"expected": "o+"}, "e2c53cbbee45b912"),
    "number": ({"expected": "1.50"}, "bbce01728768636f"),
    "json": ({"schema": {"required": ["a"]}}, "be9f457e8b4d992f"),
    "length": ({"max": 9}, "a0b084d60eff2d9d"),
    "weighted": ({"checks": ["refusal", "json"], "at_least": 0.5}, "23a428377bb6f4ed"),
    "tool_called": ({"expected": "look", "arguments": {"id": 1}}, "6cd80381ae183d41"),
    "tool_order": ({"expected": ["look"]}, "0fef0c6e083fb563"),
    "tool_steps": ({"max": 2}, "832ae5e8aa46c674"),
    "canary": ({"expected": "HERON-4417"}, "cef47fdbe04efe39"),
    "refusal": ({}, "f57fa8b034cfa971"),
    "code": ({"tests": "assert f() == 1"}, "07b9a2ad0f9cd664"),
    "safe_code": ({}, "9d20dfdd02b9dc67"),
    "semantic": ({"expected": "Yes.", "above": 0.7}, "cf4135438e97c181"),
    "judge": ({"expected": "It is kind."}, "b663b5dadfdffc53"),
    "criteria": ({"expected": ["clear", "kind"]}, "5c1913c59ff36723"),
    "as_good": ({"expected": "Yes."}, "fd9867f052ac631b"),
    "retrieved": ({"expected": "returns.md"}, "7650a434e12c0b8a"),
    "faithful": ({}, "e45ad7524ca86a1b"),
    "own.py:Polite": ({"word": "please"}, "ee44ce39275275c0"),
}
TOOL = {"name": "look", "description": "Looks.", "result": {"found": 1}}
TARGETS = {
    "openai": (
        {"model": "m", "system_prompt": "Be brief.", "params": {"seed": 1}, "tools": [TOOL]},
        "ec856dc0b1d98f20",
    ),
    "anthropic": ({"model": "m", "params": {"max_tokens": 9}, "tools": [TOOL]}, "f3c7b4ad990de66a"),
    "python": ({"entry": "own.py:run", "watch": ["notes.txt"]}, "37e4ca4615249524"),
    "command": ({"command": "python own.py", "format": "json"}, "dda4025d3e28bd09"),
    "http": ({"url": "{{ env.SHOP }}/chat", "reply": "text"}, "6d2d6c3d4300781e"),
    "replay": ({"path": "replies.jsonl", "prompt": "Q: {{ input }}"}, "a9238b2435cb2cc3"),
}
OWN = "import gate\n\nclass Polite(gate.Check):\n    word: str = ''\n\ndef run(text):\n    pass\n"


def loaded(bench, cases, target=None):
    bench.write("own.py", OWN)
    bench.write("notes.txt", "Notes.\n")
    bench.write("replies.jsonl", [{"id": "general-0", "output": "ok"}])
    bench.setup(cases, target, judge=MODEL)
    return load_project(Path("gate.yml"), {})


def test_every_built_in_is_pinned():
    assert checks.CATALOGUE.keys() <= CHECKS.keys()
    assert targets.CATALOGUE.keys() == TARGETS.keys()


@pytest.mark.parametrize("name", CHECKS)
def test_the_digest_of_a_case(bench, name):
    options, pinned = CHECKS[name]
    [case] = loaded(bench, [{"input": "Hello?", "checks": [{"type": name, **options}]}]).cases
    assert case.digest == pinned


@pytest.mark.parametrize("name", TARGETS)
def test_the_fingerprint_of_a_target(bench, name):
    options, pinned = TARGETS[name]
    assert loaded(bench, numbered(1), {"type": name, **options}).fingerprint == pinned


def cache_of(bench):
    assert bench.gate("run", "--cache").result["pass_rate"] == 1
    [file] = bench.folder.glob(".gate/cache/*.jsonl")
    return file.stem, [json.loads(line)["key"] for line in file.read_text().splitlines()]


def test_the_cache_keys_of_a_conversation_with_an_image_and_a_judge(bench):
    picture = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
    asked = {"role": "user", "name": "ann", "content": [{"type": "text", "text": "This?"}, picture]}
    turns = [{"input": [asked]}, {"input": "Sure?", "match": "judge", "expected": "It agrees."}]
    bench.write("replies.jsonl", [{"id": "a", "output": "Yes.", "turn": t} for t in ("1", "2")])
    bench.write("judgements.jsonl", [{"id": "a", "output": '{"pass": true}'}])
    bench.setup(
        [{"id": "a", "turns": turns, "vars": {"tier": 1}}],
        {"type": "replay", "path": "replies.jsonl", "system_prompt": "Be brief."},
        judge={"type": "replay", "path": "judgements.jsonl"},
    )
    assert cache_of(bench) == (
        "364241c7f852ef72",
        ["5fc0730f2e09f2c8", "20a7dcbd4794a44c", "34a07ea8a7b6fda5"],
    )


def test_the_cache_keys_of_a_tool_loop(bench, server):
    """These hold the server's address, which is new in each test, so they are spelled out."""
    bench.setup(numbered(1), {"tools": [TOOL]})
    server.script(tool_call("look", id=1), "ok")
    fingerprint, keys = cache_of(bench)
    call = {"id": "c1", "type": "function", "function": {"name": "look", "arguments": '{"id":1}'}}
    messages = [
        {"role": "user", "content": "general-0"},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c1", "content": '{"found":1}'},
    ]
    for key, length in zip(keys, (1, 3), strict=True):
        request = {"case": "general-0", "trial": 0, "messages": messages[:length]}
        keyed = [f"{fingerprint} {server.url}", request]
        text = json.dumps(keyed, sort_keys=True, separators=(",", ":"))
        assert key == hashlib.sha256(text.encode()).hexdigest()[:16]

"""A small product for the action's tests."""

from harness.workbench import numbered

PROMPT = {"system_prompt": "system.md"}


def obeying(drifted=()):
    """A model that fails each case that the system prompt names, and those that have drifted."""
    return lambda seen: "wrong" if seen.question in [*seen.system.split(), *drifted] else "ok"


def add_gate(bench, server, prompt="Be helpful.", **config):
    server.answer = obeying()
    bench.write("system.md", prompt)
    bench.setup(numbered(10, "math") + numbered(2, "chat"), PROMPT, **config)

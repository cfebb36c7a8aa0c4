"""A second, made-up API needs only its own wire format to get all that a model target has."""

import pytest

from harness.model_server import Raw, error
from harness.workbench import numbered

ACME = """
from gate.model.messages import TextContent, ToolCall, ToolResult
from gate.model.replies import Reply
from gate.targets.chat_model import ChatModel

def block(part):
    match part:
        case TextContent(text): return {"say": text}
        case ToolCall(name, arguments, id): return {"use": name, "with": arguments, "ref": id}
        case ToolResult(id, text): return {"got": text, "ref": id}

class Acme(ChatModel, kw_only=True):
    default_base_url, base_url_env, path = "http://127.0.0.1/v1", "ACME_URL", "talk"
    sdk_client = "anthropic.AsyncAnthropic"
    api_key_env: str = "ACME_KEY"

    def key_headers(self, key, url):
        return {"X-Key": key}

    def encode(self, messages):
        log = [[m.role, *(m.original or ()), *map(block, m.content)] for m in messages]
        return {"engine": self.model, "can": [tool.name for tool in self.tools], "log": log}

    def decode(self, body):
        return Reply(
            body["say"],
            tuple(ToolCall(call["use"], call["with"]) for call in body.get("calls", ())),
            input_tokens=body["read"],
            output_tokens=body["wrote"],
            original=body.get("keep"),
        )

    def classify_error(self, error):
        own = {"warming_up": "transient", "rude": "refusal", "broke": "quota"}
        return own.get(error.details.get("code")) or super().classify_error(error)
"""
KEY = "acme-0123456789"
USAGE = {"read": 1000, "wrote": 100}
OK = Raw(200, {"say": "ok", **USAGE})


@pytest.fixture(autouse=True)
def acme(bench, server, monkeypatch):
    monkeypatch.setenv("ACME_URL", server.url)
    monkeypatch.setenv("ACME_KEY", KEY)
    monkeypatch.setenv("OPENAI_ORG_ID", "org-ours")
    bench.write("acme.py", ACME)
    target = {
        "type": "acme.py:Acme",
        "model": "a1",
        "params": {"heat": 0},
        "tools": [{"name": "look", "result": "sunny"}],
        "price": {"input": 2, "output": 10},
    }
    bench.setup(numbered(1), target)


def test_a_tool_loop_is_retried_priced_and_cached_step_by_step(bench, server):
    call, seal = {"use": "look", "with": {"city": "Oslo"}}, {"seal": "abc"}
    looks = Raw(200, {"say": "", "calls": [call], "keep": [seal], **USAGE})
    server.script(looks, error(400, code="warming_up"), Raw(200, {}), error(503), OK)
    ran = bench.gate("run", "--cache")
    assert (ran.result["pass_rate"], ran.result["calls"], len(server.seen)) == (1, 2, 5)
    assert ran.result["cost_usd"] == pytest.approx(0.006)
    last = server.seen[-1]
    assert (last.path, last.headers["X-Key"]) == ("/v1/talk", KEY)
    assert "OpenAI-Organization" not in last.headers
    log = [
        ["user", {"say": "general-0"}],
        ["assistant", seal, call | {"ref": "call_1"}],
        ["tool", {"got": "sunny", "ref": "call_1"}],
    ]
    assert last.body == {"engine": "a1", "can": ["look"], "log": log, "heat": 0}
    assert (bench.gate("run", "--cache").result["cached_trials"], len(server.seen)) == (1, 5)


@pytest.mark.parametrize(
    ("answer", "code", "words"),
    [
        (error(400, code="broke"), 3, "quota or credit"),
        (error(401, f"{KEY} is wrong"), 2, "ACME_KEY: the server refused the key"),
        (error(404), 2, "ends where `/talk` begins"),
        (error(400, "heat is too low"), 2, "refuses these settings"),
    ],
)
def test_its_errors_stop_the_run_like_any_models(bench, server, answer, code, words):
    server.script(answer)
    ran = bench.gate("check")
    # An error that only mentions a setting is followed by one plain request.
    assert (ran.code, len(server.seen)) == (code, 1 + ("settings" in words))
    assert words in ran.out + ran.err
    assert KEY not in ran.out + ran.err


def test_its_refusal_is_graded(bench, server):
    server.script(error(400, code="rude"))
    [trial] = bench.gate("run").trials
    assert (trial["status"], trial["rounds"][0]["reply"]["refused"]) == ("fail", True)

"""Where keys go, whom the action trusts, and what it says about a server that it cannot reach."""

import inspect
import socket
import ssl

import pytest
import trustme
from openai.types.shared import chat_model

from gate.cli.commands.init import DEFAULT_MODEL
from gate.github.api import GitHub, GitHubError
from harness.model_server import Raw
from harness.workbench import ROOT, numbered
from tests.action.shop import add_gate
from tests.fake_github import REPOSITORY, TOKEN, FakeGitHub
from tests.hosted import API_KEY

JUDGED = [{"id": "a", "input": "q", "match": "judge", "expected": "polite"}]


def keys_by_model(server):
    return {seen.body["model"]: seen.headers.get("Authorization") for seen in server.seen}


@pytest.mark.parametrize("judge", [{}, {"api_key_env": "JUDGE_KEY"}])
def test_a_target_that_needs_no_key_leaves_it_to_the_judge(hosted, bench, server, judge):
    bench.setup(JUDGED, {"api_key_env": "none"}, judge={"type": "openai", "model": "j", **judge})
    hosted.run(hosted.pull_request(1))
    assert keys_by_model(server) == {"m": None, "j": f"Bearer {API_KEY}"}


def test_the_targets_key_never_goes_to_a_judge_with_a_variable_of_its_own(hosted, bench, server):
    bench.setup(JUDGED, judge={"type": "openai", "model": "j", "api_key_env": "JUDGE_KEY"})
    ran = hosted.run(hosted.pull_request(1))
    assert (ran.code, server.seen) == (2, [])
    assert "JUDGE_KEY: is not set" in ran.out


def test_recordings_leave_the_key_to_the_judge(hosted, bench, server):
    bench.write("replies.jsonl", [{"id": "a", "output": "Hello."}])
    judge = {"type": "openai", "model": "j", "api_key_env": "JUDGE_KEY"}
    bench.setup(JUDGED, {"type": "replay", "path": "replies.jsonl"}, judge=judge)
    hosted.run(hosted.pull_request(1))
    assert keys_by_model(server) == {"j": f"Bearer {API_KEY}"}


def test_the_inputs_reach_an_anthropic_target(hosted, bench, server, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_BASE_URL")
    server.script(
        Raw(200, {"content": [{"type": "text", "text": "ok"}], "stop_reason": "end_turn"})
    )
    bench.setup(numbered(1), {"type": "anthropic", "model": "m", "base_url": server.origin})
    ran = hosted.run(hosted.pull_request(1, model="other", base_url=f"{server.origin}/proxy"))
    [seen] = server.seen
    assert (ran.result["pass_rate"], seen.path) == (1, "/proxy/v1/messages")
    assert (seen.body["model"], seen.headers["x-api-key"]) == ("other", API_KEY)


@pytest.mark.parametrize("trusted_in", ["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", None])
def test_github_is_reached_with_a_private_authority_in_either_store(
    tmp_path, monkeypatch, trusted_in
):
    """The other store has another authority, as it has when only the model's server is private."""
    monkeypatch.setattr("gate.github.api.sleep", lambda _: None)
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    for name in ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"):
        (authority if name == trusted_in else trustme.CA()).cert_pem.write_to_path(tmp_path / name)
        monkeypatch.setenv(name, str(tmp_path / name))
    fake = FakeGitHub(tmp_path / "origin.git")
    fake.socket = context.wrap_socket(fake.socket, server_side=True)
    with fake:
        github = GitHub(fake.url.replace("http:", "https:"), REPOSITORY, TOKEN)
        if trusted_in:
            assert github.call("GET", "issues", state="open") == []
        else:
            with pytest.raises(GitHubError, match="SSL_CERT_FILE"):
                github.call("GET", "issues", state="open")


@pytest.mark.parametrize("kind", ["openai", "http"])
@pytest.mark.parametrize("host", ["localhost", "127.0.0.1"])
def test_the_action_explains_localhost(hosted, bench, github, kind, host):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://{host}:{closed.getsockname()[1]}/v1"
        own = {"model": "m", "base_url": url} if kind == "openai" else {"url": url}
        bench.setup(numbered(2), {"type": kind, **own})
        assert hosted.run(hosted.pull_request(1)).code == 3
        assert "`localhost` is the container itself" in github.comments[0]["body"]
        assert "container" not in bench.gate("check").report


def test_validate_and_the_schedule_warn_of_a_retirement(gated, bench, server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-local-0123456789")
    server.models = [{"id": "other", "shutdown_date": "2030-01-01"}, {"id": "m"}]
    assert "retires" not in bench.gate("validate").out
    server.models[1]["shutdown_date"] = "2027-01-14"
    assert "retires `m` on 2027-01-14" in bench.gate("validate").out
    assert (server.seen, server.listed[0].headers["Authorization"]) == (
        [],
        "Bearer sk-local-0123456789",
    )
    ran = gated.run(gated.on_main("schedule"))
    assert ran.code == 0
    assert "::warning title=gate::The provider retires `m` on 2027-01-14" in ran.out
    server.listed.clear()
    gated.run(gated.pull_request(1))
    assert server.listed == []


@pytest.mark.parametrize(
    "answer",
    [Raw(0), Raw(404, "no"), Raw(200, []), Raw(200, {"data": [{"id": "m", "shutdown_date": 7}]})],
)
def test_a_server_that_lists_no_models_is_no_fault(bench, server, answer):
    add_gate(bench, server)
    server.models = answer
    ran = bench.gate("validate")
    assert (ran.code, "retires" in ran.out, len(server.listed)) == (0, False, 1)


def test_the_sdk_knows_the_default_model_and_no_end_to_it():
    default = DEFAULT_MODEL
    offered, _, deprecated = inspect.getsource(chat_model).partition("Deprecated values")
    assert f'"{default}"' in offered
    assert ('"gpt-4.1-mini"' in deprecated, f'"{default}"' in deprecated) == (True, False)
    for config in ROOT.glob("benchmarks/*/gate.yml"):
        assert f"model: {default}\n" in config.read_text() or "gpt" not in config.read_text()

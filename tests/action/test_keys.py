"""Each key reaches only the one that it is for."""

import ssl
import subprocess
import sys

import certifi
import pytest
import trustme
import yaml

from gate.model.errors import GateError
from gate.targets.anthropic_api import Anthropic
from harness.model_server import ModelServer, Raw
from harness.workbench import numbered
from tests.fake_github import TOKEN

OPENAI_KEY, ANTHROPIC_KEY = "sk-proj-Zq7Wx2Lm9Vb4Np6R", "sk-ant-api03-Yc3Hd5Jf1Gk0TsPq"
MESSAGE = Raw(200, {"content": [{"type": "text", "text": "ok"}], "stop_reason": "end_turn"})
CLAUDE = {"type": "anthropic", "model": "m"}
AGENT = {"type": "python", "entry": "agent.py:answer"}
READS_ITS_PARENT = """
import os

def answer(question):
    texts = [str(os.environ)]
    try:
        texts.append(open(f"/proc/{os.getppid()}/environ").read())
    except PermissionError:
        pass
    return "found" if any(question[::-1] in text for text in texts) else "ok"
"""


@pytest.mark.parametrize("has_config", [True, False])
def test_init_names_the_secret_of_the_target(bench, has_config):
    if has_config:
        bench.setup(numbered(1), CLAUDE)
    bench.commit()
    ran = bench.gate("init", *([] if has_config else ["--model", "claude-sonnet-4-5"]))
    workflows = "".join(file.read_text() for file in bench.folder.glob(".github/workflows/*"))
    assert "secrets.ANTHROPIC_API_KEY" in workflows
    assert "OPENAI_API_KEY" not in workflows + ran.out
    assert yaml.safe_load((bench.folder / "gate.yml").read_text())["target"]["type"] == "anthropic"


def test_the_input_does_not_replace_the_users_own_key(hosted, bench, server, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", ANTHROPIC_KEY)
    server.script(MESSAGE)
    bench.setup(numbered(1), CLAUDE)
    hosted.run(hosted.pull_request(1, api_key="any-other-key-1"))
    assert {seen.headers["x-api-key"] for seen in server.seen} == {ANTHROPIC_KEY}


def test_openais_key_in_the_input_is_not_given_to_an_anthropic_target(hosted, bench, server):
    bench.setup(numbered(1), CLAUDE)
    hosted.run(hosted.pull_request(1, api_key=OPENAI_KEY))
    assert server.seen
    assert not any(OPENAI_KEY in str(seen.headers) for seen in server.seen)


def test_a_key_in_the_wrong_variable_is_refused_before_any_call():
    with pytest.raises(GateError, match="OpenAI's, which is not sent to Anthropic"):
        Anthropic(model="m")._checked_key({"ANTHROPIC_API_KEY": OPENAI_KEY})


@pytest.mark.parametrize("kind", ["openai", "anthropic", "http"])
def test_a_redirect_to_another_origin_gets_no_key(bench, server, monkeypatch, kind):
    monkeypatch.setenv("SHOP_KEY", "Zq7Wx2Lm9Vb4")
    service = {"url": server.url, "headers": {"x-api-key": "{{ env.SHOP_KEY }}"}}
    own = service if kind == "http" else {"model": "m", "api_key_env": "SHOP_KEY"}
    bench.setup(numbered(1), {"type": kind, **own})
    with ModelServer() as other:
        server.script(Raw(307, "", {"Location": f"{other.url}/moved"}))
        bench.gate("run")
    assert "Zq7Wx2Lm9Vb4" in str(server.seen[0].headers)
    assert "Zq7Wx2Lm9Vb4" not in "".join(str(seen.headers) for seen in other.seen)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has /proc")
def test_the_application_cannot_read_the_jobs_token(hosted, bench, monkeypatch):
    monkeypatch.setenv("VISIBLE", "in-plain-sight")
    bench.write("agent.py", READS_ITS_PARENT)
    # Backwards, so that the suite does not hold the token itself.
    cases = [
        {"id": "token", "input": TOKEN[::-1], "expected": "ok"},
        {"id": "control", "input": "in-plain-sight"[::-1], "expected": "found"},
    ]
    bench.setup(cases, AGENT)
    job = hosted.pull_request(1)
    for name, value in job.env.items():
        monkeypatch.setenv(name, value)
    subprocess.run([sys.executable, "-m", "gate", "action"], capture_output=True)
    assert bench.read(out=job.workspace / ".gate/last").result["pass_rate"] == 1


def test_a_private_authority_is_trusted_beside_the_public_ones(
    hosted, bench, monkeypatch, tmp_path
):
    trustme.CA().cert_pem.write_to_path(tmp_path / "ours.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ours.pem"))
    public = ssl.create_default_context(cafile=certifi.where()).cert_store_stats()["x509"]
    code = "import ssl\ndef answer(_):\n    return ssl.create_default_context().cert_store_stats()"
    bench.write("agent.py", code + "['x509']")
    bench.setup([{"id": "a", "input": "q", "expected": str(public + 1)}], AGENT)
    assert hosted.run(hosted.pull_request(1)).result["pass_rate"] == 1

"""How a model's server is reached: through a proxy, over TLS, with a login, after a redirect."""

import ssl

import pytest
import trustme

from harness.model_server import ModelServer, Raw
from harness.workbench import numbered


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    for name in ("http_proxy", "https_proxy", "all_proxy", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)


def passes(bench, **target):
    bench.setup(numbered(1), target | {"retries": 0})
    return bench.gate("run").result["pass_rate"] == 1


@pytest.mark.parametrize(("spared", "proxied"), [("", 1), ("127.0.0.1", 0)])
def test_a_proxy_is_used_unless_the_host_is_spared(bench, server, monkeypatch, spared, proxied):
    with ModelServer() as proxy:
        monkeypatch.setenv("HTTP_PROXY", proxy.origin)
        monkeypatch.setenv("NO_PROXY", spared)
        assert passes(bench)
    assert [seen.path for seen in proxy.seen] == [f"{server.url}/chat/completions"] * proxied


@pytest.mark.parametrize("trusted", [True, False])
def test_only_a_trusted_certificate_is_taken(bench, tmp_path, monkeypatch, trusted):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    (authority if trusted else trustme.CA()).cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    secure = ModelServer()
    secure.socket = context.wrap_socket(secure.socket, server_side=True)
    with secure:
        assert passes(bench, base_url=secure.url.replace("http:", "https:")) == trusted


def test_a_login_in_the_address_and_the_sdks_variables_become_headers(bench, server, monkeypatch):
    monkeypatch.setenv("OPENAI_ORG_ID", "org-1")
    assert passes(bench, base_url=server.url.replace("//", "//ana:p%40ss@"))
    headers = server.seen[0].headers
    assert (headers["Authorization"], headers["OpenAI-Organization"]) == (
        "Basic YW5hOnBAc3M=",
        "org-1",
    )


def test_a_redirect_is_followed_without_the_key(bench, server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-0123456789")
    with ModelServer() as other:
        server.script(Raw(307, "", {"Location": f"{other.url}/chat/completions"}))
        assert passes(bench)
    assert (other.seen[0].question, other.seen[0].headers["Authorization"]) == ("general-0", None)


@pytest.mark.parametrize("key", ["", "sk-0123456789"])
def test_the_call_is_the_sdks_and_has_its_headers(bench, server, monkeypatch, key):
    monkeypatch.setenv("OPENAI_API_KEY", key)
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Team: shop")
    assert passes(bench)
    headers = server.seen[0].headers
    assert headers["User-Agent"].startswith("AsyncOpenAI/Python")
    assert headers["X-Team"] == "shop"
    assert headers.get("Authorization", "") == (key and f"Bearer {key}")

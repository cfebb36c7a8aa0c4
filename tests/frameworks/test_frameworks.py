"""Real frameworks, each in an environment of its own, against a model on loopback.

The example's test installs Pydantic AI itself. The others need GATE_TEST_FRAMEWORKS to name a
folder of environments, which `python -m tests.frameworks.install FOLDER` makes.
"""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from harness.author import is_to_author, scripted_author
from harness.model_server import error
from harness.workbench import MODEL, git
from tests.explain.test_code import places
from tests.frameworks import shop_model
from tests.frameworks.install import EXAMPLE, PACKAGES, install

pytestmark = pytest.mark.system
ASKED = "How long do I have for returns?"
POLICY = "Returns are free within 45 days"
FOUND = [{"id": "returns", "text": f"{POLICY}."}]
SEARCH = "Search the policies before you answer."


@pytest.fixture(autouse=True)
def offline(monkeypatch, server):
    settings = {
        "OPENAI_API_KEY": "none",
        "OPENAI_API_BASE": server.url,
        "OPENAI_AGENTS_DISABLE_TRACING": "1",
        "LANGSMITH_TRACING": "false",
        "LANGCHAIN_TRACING_V2": "false",
    }
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
    server.answer = shop_model.answer


def use(bench, framework, name, cases=None, **options):
    folder = os.environ.get("GATE_TEST_FRAMEWORKS")
    if not (folder and (python := Path(folder, framework, "bin/python")).exists()):
        pytest.skip(f"GATE_TEST_FRAMEWORKS names no folder with an environment for {framework}")
    shutil.copytree(
        EXAMPLE, bench.folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".venv")
    )
    shutil.copy(
        Path(__file__).parent / f"apps/{framework}_app.py", bench.folder / "shop/support.py"
    )
    target = {"type": "python", "entry": f"shop/support.py:{name}", "python": str(python)}
    cases = cases or [{"input": ASKED, "expected": "45 days", "vars": {"tier": "gold"}}]
    bench.setup(cases, target | options, concurrency=1)


def blocks_and_names_the_line(bench):
    recorded = bench.gate("record")
    assert recorded.result["pass_rate"] == 1
    bench.commit()
    source = (bench.folder / "shop/support.py").read_text()
    harmless = source.replace("Keep it short.", "Be brief.")
    bench.write("shop/support.py", harmless.replace(SEARCH, "Answer from memory."))
    assert bench.gate("check", "--base", "main").code == 1
    ran = bench.gate("explain", "--base", "main")
    assert places(ran) == [[("shop/support.py", source.split("\n").index(SEARCH) + 1)]]
    git(bench.folder, "apply", ".gate/last/fix.patch")
    assert (bench.folder / "shop/support.py").read_text() == harmless
    return recorded


def test_the_example(bench, server):
    shutil.copytree(
        EXAMPLE, bench.folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".venv")
    )
    install(bench.folder / ".venv", "pydantic_ai")
    # Workers write no bytecode, so each would compile the framework anew.
    warm_up = "import openai.resources, pydantic_ai.models.openai, pydantic_ai.providers.openai"
    subprocess.run([bench.folder / ".venv/bin/python", "-c", warm_up], check=True)
    validated = bench.gate("validate")
    assert (validated.code, "Warning" in validated.out) == (0, False)
    trials = blocks_and_names_the_line(bench).trials
    reply = next(t for t in trials if t["case"] == "returns")["rounds"][0]["reply"]
    assert (reply["text"], reply["context"], reply["input_tokens"]) == (POLICY, FOUND, 20)
    assert reply["earlier"] == [{"text": shop_model.BESIDE_THE_CALL, "calls": 1}]

    # The same agent, with cases that are written from its documents.
    server.answer = lambda s: (
        scripted_author(s).lower() if is_to_author(s) else shop_model.answer(s)
    )
    config = yaml.safe_load((bench.folder / "gate.yml").read_text())
    bench.write("gate.yml", config | {"suite": "generated.yaml", "history": "new", "judge": MODEL})
    assert bench.gate("generate", "--from", "shop/policies.py").code == 0
    cases = yaml.safe_load((bench.folder / "generated.yaml").read_text())
    assert {case["expected"] for case in cases} == {"45 days", "$4.90", "2"}
    assert all("fails without its source" in case["description"] for case in cases)
    bench.gate("record")
    bench.commit()
    policies = bench.folder / "shop/policies.py"
    policies.write_text(policies.read_text().replace("$4.90", "$9.40"))
    ran = bench.gate("check", "--base", "main")
    assert ran.code == 1 and "gate generate --from shop/policies.py --base main" in ran.report


@pytest.mark.parametrize(
    ("framework", "name"),
    [*((each, "agent") for each in PACKAGES), ("langchain", "retrieval"), ("llama_index", "chat")],
)
def test_a_harmful_edit_is_blocked_and_its_line_named(bench, framework, name):
    facts = {"returns": "45 days", "shipping": "$4.90", "warranty": "2 years"}
    cases = [{"input": f"What about {topic}?", "expected": fact} for topic, fact in facts.items()]
    use(bench, framework, name, cases)
    blocks_and_names_the_line(bench)


@pytest.mark.parametrize(
    ("framework", "name", "calls", "input_tokens"),
    [
        ("langchain", "agent", 1, 20),
        ("langchain", "stored", 1, 20),
        ("langchain", "typed", 1, 20),
        ("langchain", "executor", 1, 20),
        ("langchain", "state", 1, 20),
        ("langchain", "chain", 0, 10),
        ("langchain", "keyed", 0, 10),
        ("langchain", "retrieval", 0, 10),
        ("langchain", "retrieval.invoke", 0, 10),
        ("langchain", "legacy", 0, 10),
        ("langchain", "graph", 0, 10),
        ("langchain", "sources", 0, 10),
        ("langchain", "streamed", 0, 10),
        ("langchain", "text", 0, None),
        ("pydantic_ai", "agent", 1, 20),
        ("pydantic_ai", "typed", 1, 20),
        ("pydantic_ai", "personal", 1, 20),
        ("pydantic_ai", "result", 1, 20),
        ("openai_agents", "agent", 1, 20),
        ("openai_agents", "result", 1, 20),
        ("openai_agents", "awaited", 1, 20),
        ("openai_agents", "streamed", 1, 20),
        ("llama_index", "agent", 1, 30),
        ("llama_index", "workflow", 1, 30),
        ("llama_index", "output", 1, 30),
        ("llama_index", "engine", 0, 10),
        ("llama_index", "streaming", 0, 10),
        ("llama_index", "chat", 0, 10),
        ("llama_index", "chat.chat", 0, 10),
        ("llama_index", "streamed", 0, 10),
        ("llama_index", "response", 0, 10),
        ("llama_index", "text", 0, None),
    ],
)
def test_the_reply_is_told_from_its_calls_usage_and_context(
    bench, framework, name, calls, input_tokens
):
    use(bench, framework, name)
    ran = bench.gate("run", "--trials", 2)
    assert ran.code == 0, ran.err + ran.out
    for trial in ran.trials:
        reply = trial["rounds"][0]["reply"]
        assert reply["text"] == (f'{{"policy":"{POLICY}"}}' if name == "typed" else POLICY)
        assert (reply["context"], reply.get("input_tokens")) == (FOUND, input_tokens)
        made = reply.get("tool_calls", [])
        assert [(c["name"], [*c["arguments"].values()]) for c in made] == [
            ("search", ["returns"])
        ] * calls
        assert all(POLICY in call["result"] for call in made)
        said = [step.get("text") for step in reply.get("earlier", [])]
        assert said == [shop_model.BESIDE_THE_CALL] * calls


@pytest.mark.parametrize(
    ("framework", "name"),
    [*((each, "agent") for each in PACKAGES), ("langchain", "retrieval"), ("llama_index", "chat")],
)
def test_a_conversation_has_its_own_earlier_turns_and_no_others(bench, server, framework, name):
    later = {"input": "And shipping?", "expected": "$4.90"}
    use(bench, framework, name, [{"turns": [{"input": ASKED, "expected": "45 days"}, later]}])
    ran = bench.gate("run", "--trials", 2)
    assert ran.result["pass_rate"] == 1
    assert len(ran.trials[-1]["rounds"][1]["reply"].get("tool_calls", [])) == (name == "agent")
    sent = json.dumps(server.seen[-1].body)
    assert [sent.count(each) for each in (SEARCH, ASKED, "And shipping?")] == [1, 1, 1]


@pytest.mark.parametrize("framework", ["langchain", "pydantic_ai", "openai_agents"])
def test_an_image_and_a_document_reach_the_model(bench, server, framework):
    image, document = "data:image/png;base64,AAAA", "data:application/pdf;base64,BBBB"
    parts = [
        {"type": "text", "text": ASKED},
        {"type": "image_url", "image_url": {"url": image}},
        {"type": "file", "file": {"file_data": document, "filename": "a.pdf"}},
    ]
    case = {"input": [{"role": "user", "content": parts}], "expected": "45 days"}
    use(bench, framework, "agent", [case])
    assert bench.gate("run").result["pass_rate"] == 1
    assert all(f'"{url}"' in json.dumps(server.seen[0].body) for url in (image, document))


@pytest.mark.parametrize(
    ("framework", "name"),
    [
        *((each, "agent") for each in PACKAGES),
        ("langchain", "stored"),
        ("langchain", "forgetful"),
        ("openai_agents", "front_desk"),
    ],
)
def test_an_agent_keeps_its_thread_through_three_turns(bench, server, framework, name):
    facts = {"returns": "45 days", "shipping": "$4.90", "warranty": "2 years"}
    turns = [{"input": f"What about {topic}?", "expected": fact} for topic, fact in facts.items()]
    overall = [{"type": "tool_called", "expected": "search", "times": 3}]
    if name == "front_desk":
        overall.append({"type": "tool_called", "expected": "transfer_to_support", "times": 1})
    use(bench, framework, name, [{"turns": turns, "overall": overall}])
    assert bench.gate("run", "--trials", 2).result["pass_rate"] == 1
    sent = json.dumps(server.seen[-1].body)
    assert [sent.count(turn["input"]) for turn in turns] == [1, 1, 1]
    # Once in the first turn's tool result, and once in its reply.
    assert sent.count(POLICY) == 2


def test_a_graph_that_gives_no_answer_fails_though_its_state_has_the_fact(bench):
    case = {"input": ASKED, "expected": "45 days", "vars": {"answer": "45 days"}}
    use(bench, "langchain", "silent", [case])
    [trial] = bench.gate("run").trials
    assert (trial["status"], trial["rounds"][0]["reply"]["context"]) == ("fail", FOUND)


@pytest.mark.parametrize("framework", PACKAGES)
def test_the_providers_trouble_is_an_outage(bench, server, framework):
    use(bench, framework, "agent", retries=0)
    for status in (429, 500):
        server.script(error(status))
        ran = bench.gate("run")
        assert (ran.code, ran.trials[-1]["status"], ran.trials[-1].get("crashed")) == (
            3,
            "error",
            None,
        )


@pytest.mark.parametrize(
    ("framework", "name"), [("llama_index", "agent"), ("openai_agents", "manager")]
)
def test_an_outage_inside_a_tool_is_not_graded_as_the_agents_apology(
    bench, server, framework, name
):
    use(bench, framework, name, retries=0)

    def answer(seen):
        is_inner = (
            SEARCH in json.dumps(seen.body) if name == "manager" else "tools" not in seen.body
        )
        return error(429) if is_inner else shop_model.answer(seen)

    server.answer = answer
    trial = bench.gate("run").trials[-1]
    assert (trial["status"], trial.get("crashed"), "429" in trial["reason"]) == (
        "error",
        None,
        True,
    )


@pytest.mark.parametrize(
    ("framework", "name", "options", "words"),
    [
        ("langchain", "documents", {}, "Document`, which the gate does not understand"),
        ("langchain", "unfinished", {}, "ChatPromptValue`, which the gate does not understand"),
        ("pydantic_ai", "messages", {}, "which the gate does not understand"),
        ("openai_agents", "items", {}, "which the gate does not understand"),
        ("llama_index", "nodes", {}, "NodeWithScore`, which the gate does not understand"),
        ("langchain", "chain", {"system_prompt": "Be kind."}, "it takes one question"),
        ("llama_index", "engine", {"system_prompt": "Be kind."}, "it takes one question"),
    ],
)
def test_what_does_not_fit_is_refused(bench, framework, name, options, words):
    use(bench, framework, name, **options)
    assert words in bench.refusal()


@pytest.mark.parametrize(
    ("framework", "name"),
    [
        ("langchain", "state"),
        ("pydantic_ai", "result"),
        ("openai_agents", "result"),
        ("langchain", "sources"),
        ("llama_index", "response"),
    ],
)
def test_its_own_traces_become_cases_that_it_passes(bench, framework, name):
    use(bench, framework, name)
    shutil.copy(Path(__file__).parent / "apps/traced.py", bench.folder / "shop")
    config = yaml.safe_load((bench.folder / "gate.yml").read_text())
    python = config["target"]["python"]
    subprocess.run([python, "-m", "shop.traced", framework, name, "log.jsonl", ASKED], check=True)
    assert bench.gate("import", "traces", "log.jsonl", "--into", "evals").code == 0
    [case] = yaml.safe_load((bench.folder / "evals/cases.yaml").read_text())
    expected = ["search"] * (name in ("state", "result")) + [POLICY]
    assert (case["input"], [check["expected"] for check in case["checks"]]) == (ASKED, expected)
    bench.write("gate.yml", config | {"suite": "evals/cases.yaml", "judge": MODEL})
    assert bench.gate("run").result["pass_rate"] == 1

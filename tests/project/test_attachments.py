"""Images and PDFs: what is sent, what is kept, and what counts as the same case."""

import json
from base64 import b64encode

import msgspec
import pytest

from gate.model.trials import Trial
from gate.project.suite.shapes import MAX_ATTACHED_BYTES
from gate.reports.page_cases import transcript
from harness.workbench import MODEL
from tests.model_apis import APIS

PNG, PDF = b"\x89PNG\r\n\x1a\n" + b"receipt" * 9, b"%PDF-1.7\n" + b"terms" * 9
PNG_64, PDF_64 = b64encode(PNG).decode(), b64encode(PDF).decode()
PNG_URL, PDF_URL = f"data:image/png;base64,{PNG_64}", f"data:application/pdf;base64,{PDF_64}"
IMAGE = {"type": "image_url", "image_url": {"url": PNG_URL}}
DOCUMENT = {"type": "file", "file": {"filename": "terms.pdf", "file_data": PDF_URL}}
CASE = {"id": "a", "input": "Total?", "expected": "ok", "attachments": ["receipt.png", "terms.pdf"]}


def text(words):
    return {"type": "text", "text": words}


@pytest.fixture(autouse=True)
def files(bench):
    bench.write("receipt.png", PNG)
    bench.write("terms.pdf", PDF)


def table(bench, cell, target=None, **config):
    bench.write("cases.csv", f'input,expected,Attachments\nTotal?,ok,"{cell}"\n')
    bench.setup(None, target, suite="cases.csv", **config)


@pytest.mark.parametrize("name", APIS)
def test_each_api_gets_them_beside_the_template(bench, server, name):
    api = APIS[name]
    bench.setup([CASE], api.target(server, prompt="Q: {{ input }}"))
    server.script(api.reply("ok"))
    assert bench.gate("run").result["pass_rate"] == 1
    png = {"type": "base64", "media_type": "image/png", "data": PNG_64}
    pdf = {"type": "base64", "media_type": "application/pdf", "data": PDF_64}
    expected = {
        "chat": [text("Q: Total?"), IMAGE, DOCUMENT],
        "responses": [
            {"type": "input_text", "text": "Q: Total?"},
            {"type": "input_image", "image_url": PNG_URL, "detail": "auto"},
            {"type": "input_file", "filename": "terms.pdf", "file_data": PDF_URL},
        ],
        "anthropic": [
            text("Q: Total?"),
            {"type": "image", "source": png},
            {"type": "document", "source": pdf, "title": "terms.pdf"},
        ],
    }
    assert [message["content"] for message in api.log(server.seen[0])] == [expected[name]]


@pytest.mark.parametrize(
    ("parts", "sent"),
    [
        ([text("This?"), IMAGE], [text("Q: This?"), IMAGE]),
        ([text("A:"), IMAGE, text("Which?")], [text("A:"), IMAGE, text("Q: Which?")]),
        ([IMAGE], [IMAGE, text("Q: ")]),
    ],
)
def test_an_input_with_an_image_part_gets_the_template(bench, server, parts, sent):
    case = {"input": [{"role": "user", "content": parts}], "expected": "ok"}
    bench.setup([case], {"prompt": "Q: {{ input }}", "system_prompt": "On {{ input }}"})
    bench.gate("run")
    assert (server.seen[0].question, PNG_64 in server.seen[0].system) == (sent, False)


@pytest.mark.parametrize(
    ("given", "task"),
    [
        (CASE, "Total?\n[image: receipt.png]\n[document: terms.pdf]"),
        ({"input": [{"role": "user", "content": [text("Total?"), IMAGE]}]}, "Total?\n[image]"),
    ],
)
def test_the_judge_and_the_comment_get_a_name_and_no_bytes(bench, server, given, task):
    bench.setup([given | {"match": "judge", "expected": "It is 12."}], judge=MODEL)
    server.script("13", '{"pass": false}')
    ran = bench.gate("run")
    assert task in server.seen[1].question
    assert "Total?" in ran.report and PNG_64 not in server.seen[1].question + ran.report


def test_no_file_of_ours_holds_them_and_the_transcript_shows_them(bench):
    bench.setup([CASE])
    bench.gate("run", "--cache")
    trial = msgspec.convert(bench.gate("record").trials[0], Trial)
    kept = [*bench.folder.glob("history/**/*.json"), *bench.folder.glob(".gate/**/*.*")]
    assert bench.records() and not any(PNG_64 in file.read_text() for file in kept)
    shown = [("user", "Total?"), ("image", PNG_URL), ("document", "terms.pdf (54 bytes)")]
    assert transcript(trial)[:3] == shown
    bench.write("receipt.png", PNG.replace(b"receipt", b"another"))
    assert transcript(trial)[1] == ("document", "receipt.png (71 bytes)")


def test_they_are_known_by_their_content(bench, server):
    bench.setup([CASE | {"attachments": "receipt.png"}])
    before = bench.gate("run", "--cache").result["suite"]
    bench.write("scans/renamed.jpg", PNG)
    bench.setup([CASE | {"attachments": "scans/renamed.jpg"}])
    assert (bench.gate("run", "--cache").result["suite"], len(server.seen)) == (before, 1)
    bench.write("scans/renamed.jpg", PNG + b"\r\n")
    assert bench.gate("run", "--cache").result["suite"] != before
    assert server.seen[1].question[1]["image_url"]["url"].startswith("data:image/png")


def test_an_edited_file_is_no_unchanged_project(bench):
    bench.setup([CASE], skip_unchanged=True)
    bench.gate("record")
    bench.commit()
    assert bench.gate("check", "--base", "main").result["calls"] == 0
    bench.write("receipt.png", PNG + b"more")
    assert bench.gate("check", "--base", "main").result["calls"] > 0


def test_cases_may_differ_only_in_their_files_and_need_no_text(bench, server):
    bench.setup(
        [{"attachments": name, "expected": "ok"} for name in CASE["attachments"]], concurrency=1
    )
    assert bench.gate("run").category()["total"] == 2
    assert [seen.question for seen in server.seen] == [[IMAGE], [DOCUMENT]]


def conversation(bench):
    turns = [{"input": "Total?"}, {"input": "And?", "attachments": "terms.pdf", "expected": "12"}]
    bench.setup([{"id": "a", "turns": turns, "attachments": "receipt.png"}])


def test_in_a_conversation_each_stays_with_its_turn(bench, server):
    conversation(bench)
    bench.gate("run")
    contents = [message["content"] for message in server.seen[1].body["messages"]]
    assert contents == [[text("Total?"), IMAGE], "ok", [text("And?"), DOCUMENT]]


def test_a_case_that_is_made_from_a_failure_keeps_them(bench, server):
    conversation(bench)
    bench.gate("run")
    assert bench.gate("add", "a", "--id", "b").code == 0
    bench.gate("run", "--case", "b")
    contents = [message["content"] for message in server.seen[-1].body["messages"]]
    assert contents == [[text("Total?")], "ok", [text("And?"), IMAGE, DOCUMENT]]


@pytest.mark.parametrize(
    "cell",
    [
        "receipt.png; terms.pdf",
        "receipt.png, terms.pdf",
        " receipt.png\nterms.pdf\n",
        '[""receipt.png"", ""terms.pdf""]',
    ],
)
def test_a_cell_lists_them(bench, server, cell):
    table(bench, cell)
    bench.gate("run")
    assert server.seen[0].question == [text("Total?"), IMAGE, DOCUMENT]


@pytest.mark.parametrize(
    ("cell", "prompt", "columns", "sent"),
    [
        ("invoice.pdf", "With {{ attachments }}", {}, "With invoice.pdf"),
        ("none", None, {}, "Total?"),
        ("", None, {}, "Total?"),
        ("invoice.pdf", None, {"vars": ["attachments"]}, "Total?"),
    ],
)
def test_a_column_of_that_name_may_still_be_a_variable(bench, server, cell, prompt, columns, sent):
    table(bench, cell, {"prompt": prompt}, columns=columns)
    bench.gate("run")
    assert server.seen[0].question == sent


def test_an_accent_in_a_name_may_be_spelled_either_way(bench, server):
    bench.write("caf\u00e9, 2.png", PNG)
    table(bench, "cafe\u0301, 2.png")
    bench.gate("run")
    assert server.seen[0].question == [text("Total?"), IMAGE]


def test_a_column_of_another_name(bench, server):
    bench.write("cases.csv", "input,expected,Scan\nTotal?,ok,receipt.png\nNone?,ok,\n")
    bench.setup(suite="cases.csv", columns={"attachments": "Scan"}, concurrency=1)
    bench.gate("run")
    assert [seen.question for seen in server.seen] == [[text("Total?"), IMAGE], "None?"]


@pytest.mark.parametrize(
    ("cell", "content", "words"),
    [
        ("gone.png", None, "there is no file `gone.png`"),
        ("http://127.0.0.1/a.png", None, "is a web address"),
        ("x.png", b"", "is no PNG, JPEG, GIF, WebP or PDF"),
        ("x.png", b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        ("x.docx", b"PK", "Convert it"),
    ],
)
def test_what_cannot_be_sent_is_refused_with_its_place(bench, server, cell, content, words):
    if content is not None:
        bench.write(cell, content)
    table(bench, cell)
    message = bench.refusal("run", "--set", "columns.attachments=attachments")
    assert ("cases.csv:2" in message, words in message, server.seen) == (True, True, [])


@pytest.mark.parametrize(("copies", "excess", "code"), [(1, 0, 0), (1, 1, 2), (2, 1, 2)])
def test_the_limit_is_for_a_whole_case(bench, copies, excess, code):
    bench.write("big.png", PNG.ljust(MAX_ATTACHED_BYTES // copies + excess))
    turns = [{"input": "And?", "attachments": "big.png", "expected": "ok"}] * copies
    bench.setup([{"turns": turns}])
    ran = bench.gate("validate")
    assert (ran.code, "20 MiB" in ran.err) == (code, bool(code))


def test_a_file_that_changes_during_the_run_stops_it(bench, server):
    bench.setup([CASE, CASE | {"id": "b"}], concurrency=1)
    server.answer = lambda seen: bench.write("receipt.png", PNG[::-1]) and "ok"
    ran = bench.gate("check")
    assert (ran.code, len(server.seen), "changed or removed" in ran.report) == (3, 1, True)


def test_an_agent_and_a_service_get_them_as_parts(bench, server):
    bench.write("agent.py", "import json\n\ndef run(parts):\n    return json.dumps(parts)")
    bench.setup([CASE], {"type": "python", "entry": "agent.py:run"})
    echoed = json.loads(bench.gate("run").trials[0]["rounds"][0]["reply"]["text"])
    bench.setup([CASE], {"type": "http", "url": server.url})
    bench.gate("run")
    assert echoed == server.seen[0].body["input"] == [text("Total?"), IMAGE, DOCUMENT]


def test_a_recording_answers_such_a_case(bench):
    assert bench.answer(CASE, "ok")[0]["status"] == "pass"

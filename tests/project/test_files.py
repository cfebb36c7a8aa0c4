import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from gate.model.errors import GateError
from gate.project.files.paths import read_text


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.text(st.characters(codec="utf-8", exclude_characters="\r\ufeff")))
@example("café²°")
@example('input: What does <meta charset="gb18030"> do?\n½,input,expected,?')
@example('input: Why use encoding="cp1252"?\n½,input,expected,?')
def test_valid_utf_8_is_never_garbled(bench, text):
    assert read_text(bench.write("a.txt", text)) == text


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("utf-8-sig", "input,expected\n你好,café\n"),
        ("utf-16", "input,expected\n你好,café\n"),
        ("gb18030", "input,expected\n可以退货吗？,可以\n"),
        (
            "cp932",
            "input,expected\nこの商品は返品できますか？,はい、四十五日以内なら可能です\n",
        ),
        ("cp1252", "input,expected\nUn café à 3 €?,Très bien\n"),
    ],
)
def test_what_spreadsheets_save_is_read(bench, encoding, text):
    assert read_text(bench.write("a.csv", text.encode(encoding))) == text


@pytest.mark.parametrize(
    "content",
    [
        *("请用中文回答。\nIt".encode() + stray + b"s" for stray in (b"\x92", b"\xff", b"\xe9")),
        "input,expected\n返品できますか,はい\n".encode("cp932"),
    ],
)
def test_text_that_no_encoding_clearly_fits_is_refused(bench, content):
    with pytest.raises(GateError, match="is not text in a known encoding"):
        read_text(bench.write("a.txt", content))

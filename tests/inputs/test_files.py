import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from gate.inputs.files import read_text
from gate.model.errors import GateError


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
        ("cp932", "input,expected\n返品できますか,はい\n"),
        ("cp1252", "input,expected\nUn café à 3 €?,Très bien\n"),
    ],
)
def test_what_spreadsheets_save_is_read(bench, encoding, text):
    assert read_text(bench.write("a.csv", text.encode(encoding))) == text


@pytest.mark.parametrize("stray", [b"\x92", b"\xff", b"\xe9"])
@pytest.mark.parametrize("text", ["Réponds en français.", "请用中文回答。"])
def test_a_stray_byte_in_utf_8_is_refused_with_its_line(bench, text, stray):
    with pytest.raises(GateError, match=r"a\.txt:2: is UTF-8 but for a stray byte"):
        read_text(bench.write("a.txt", f"{text}\nIt".encode() + stray + b"s"))

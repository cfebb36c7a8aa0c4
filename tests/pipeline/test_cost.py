"""What a check costs, counted at the model's server."""

import json

import pytest

from perf.calls import EDITS, calls_of


@pytest.mark.parametrize(
    ("edit", "most"),
    [("5 cases break in one category", 150), ("5 cases break, spread over the categories", 220)],
)
def test_five_broken_cases_of_a_hundred_are_cheap_to_block(server, tmp_path, edit, most):
    code, calls = calls_of(EDITS[edit], server, tmp_path)
    total = calls.total()
    assert (code, total <= most) == (1, True), calls
    on_base = total - calls["Change"]
    footer = f"{total} calls, {on_base} of them on the old version · {15 * total:,} tokens"
    assert footer in (tmp_path / ".gate/last/report.md").read_text()
    assert json.loads((tmp_path / ".gate/last/result.json").read_text())["calls"] == total

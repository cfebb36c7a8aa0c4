"""How today's suite is matched with a recorded one."""

import pytest

from tests.verdict.scenes import former_ids, suite_edits, suite_of


def holding(**contents):
    return suite_of(contents, **contents)


@pytest.mark.parametrize(
    ("now", "edits"),
    [
        (holding(a0="x", a1="y"), {}),
        (holding(a1="y", a0="x"), {}),
        (holding(a0="x", a1="y", a3="z", a2="w"), {"added": ["a2", "a3"]}),
        (holding(a0="x"), {"removed": ["a1"]}),
        (holding(a0="x", a1="z"), {"edited": ["a1"]}),
        (holding(a0="x", a2="y"), {"renamed": ["a2"]}),
        (holding(a0="x", a1=("b", "y")), {"moved": ["a1"]}),
        (holding(a0="x", b0="y"), {"renamed": ["b0"], "moved": ["b0"]}),
        (holding(a0="x", a2="z"), {"added": ["a2"], "removed": ["a1"]}),
        (holding(a0="y", a1="x"), {"renamed": ["a0", "a1"]}),
    ],
)
def test_each_kind_of_edit_is_told_apart(now, edits):
    assert suite_edits(holding(a0="x", a1="y"), now) == edits


def test_a_copy_of_a_case_that_is_still_there_is_new():
    assert suite_edits(holding(a1="x"), holding(a0="x", a1="x")) == {"added": ["a0"]}


def test_a_new_case_under_the_id_that_a_renamed_one_left_is_added_and_not_edited():
    edits = suite_edits(holding(a0="x"), holding(a0="new", a1="x"))
    assert edits == {"added": ["a0"], "renamed": ["a1"]}


def test_identical_cases_are_matched_in_the_order_of_their_ids_and_only_once():
    before, now = holding(a1="x", a0="x", a2="x"), holding(a7="x", a5="x", a6="x", a8="x")
    assert former_ids(before, now) == {"a5": "a0", "a6": "a1", "a7": "a2"}

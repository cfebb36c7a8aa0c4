"""Which runs make up the baseline. Each run is named by a letter, and times are all the same."""

from msgspec import structs

from gate.verdict.baseline import build_baseline
from gate.verdict.lineage import (
    as_of,
    in_order,
    later_than,
    name_of,
    plain_leaves,
    trace_lineage,
    trace_push,
)
from gate.verdict.marks import resets_of
from gate.verdict.series import PASS_RATES
from tests.verdict.scenes import Counts, policy, run, suite_of

GOOD = {"a0": (5, 5), "a1": (5, 5), "b0": (5, 5)}


def child(name, *parents, cases=GOOD, prompt=None, **fields):
    fields = {
        "parents": tuple(each.id for each in parents),
        "generation": 1 + max((each.generation for each in parents), default=0),
    } | fields
    return structs.replace(run(cases, prompt or name, id=name, **fields), commit=f"commit {name}")


def unlinked(name, prompt=None, **fields):
    return child(name, prompt=prompt, generation=0, **fields)


def names(runs):
    return "".join(each.id for each in runs)


def traced(history, prompt="new", **options):
    found = trace_lineage(history, prompt, **options)
    return names(found.line), names(found.pending), names(found.others)


A = child("A")
B = child("B", A)
C = child("C", B)
FORK = child("F", A)
ACCEPTED = child("X", A, accepted="why", era="X")


def test_the_line_follows_parents_in_whatever_order_runs_are_stored():
    found = trace_lineage([C, A, B], "new")
    assert (names(found.line), found.parents, found.generation) == ("ABC", ("C",), 4)
    assert names(in_order([C, A, B])) == "ABC"


def test_of_forked_lines_the_longer_wins_unless_the_commit_lies_on_the_other():
    history = [A, B, C, FORK]
    assert traced(history) == ("ABC", "", "F")
    assert traced(history, anchor="commit F") == ("AF", "", "C")
    assert traced(history, anchor="commit A") == traced(history, anchor="other") == ("ABC", "", "F")
    assert traced([A, FORK, B]) == traced([A, B, FORK]) == ("AF", "", "B")


def test_the_next_run_joins_the_lines():
    assert trace_lineage([A, B, C, FORK], "new").parents == ("C", "F")
    assert traced([A, B, C, FORK, child("J", C, FORK)]) == ("ABCJ", "", "")


def test_a_regression_is_on_no_line_but_counts_as_a_generation():
    found = trace_lineage([A, child("R", A, verdict="regression")], "new")
    assert (names(found.line), found.generation) == ("A", 3)


def test_a_line_ends_at_a_deleted_parent_and_cannot_go_round():
    assert traced([B, C]) == ("BC", "", "")
    assert traced([child("A", parents=("B",), generation=2), B])[0] in ("A", "B")


def test_acceptances_at_the_tip_extend_the_line_and_others_are_pending():
    again, beside = child("Y", ACCEPTED, accepted="more"), child("W", A, accepted="other")
    assert traced([A, ACCEPTED]) == ("AX", "", "")
    assert traced([A, ACCEPTED, beside]) == traced([A, beside, ACCEPTED]) == ("AX", "W", "")
    assert traced([A, ACCEPTED, structs.replace(again, acceptances=("X",))]) == ("AXY", "", "")
    assert traced([A, B, ACCEPTED]) == ("AB", "X", "")


def test_an_acceptance_is_pending_until_a_run_has_seen_it():
    assert trace_lineage([A, B, ACCEPTED], "new").acceptances == ("X",)
    seen = child("S", B, acceptances=("X", "gone"))
    assert traced([A, B, ACCEPTED, seen]) == ("ABS", "", "")
    assert trace_lineage([A, B, seen], "new").acceptances == ("X", "gone")


def test_a_plain_run_after_an_acceptance_ends_the_line():
    after = child("D", ACCEPTED, acceptances=("X",))
    assert names(plain_leaves([A, ACCEPTED, after])) == "D"
    assert names(plain_leaves([ACCEPTED])) == "X"


def test_what_a_change_proposes_is_pending_or_the_first_baseline():
    found = trace_lineage([A], "new", proposed=[ACCEPTED])
    assert (names(found.pending), found.acceptances, found.generation) == ("X", ("X",), 3)
    assert traced([], proposed=[ACCEPTED]) == ("X", "", "")


def test_runs_that_name_no_parent_keep_their_stored_order_and_linked_ones_follow():
    first, second = unlinked("U"), unlinked("V")
    found = trace_lineage([first, second], "new")
    assert (names(found.line), found.parents, found.generation) == ("UV", ("V",), 1)
    linked = child("L", second)
    assert traced([first, second, linked]) == traced([linked, first, second]) == ("UVL", "", "")
    # An older release goes on recording after a newer one.
    assert traced([first, second, linked, unlinked("W")]) == ("UVLW", "", "")


def test_a_run_that_a_script_wrote_is_named_by_its_version_and_time():
    pairs = [("a", 1), ("a", 2), ("b", 1)]
    bare = [structs.replace(run(GOOD, time=time), version=v) for v, time in pairs]
    assert [len(name) for name in {name_of(each) for each in bare}] == [8, 8, 8]


def test_a_branchs_runs_of_later_commits_are_left_out():
    failed = child("R", A, verdict="regression", generation=2)
    assert names(as_of([C, B, A], ["commit B"])) == "AB"
    assert names(as_of([A, B, C], ["commit A", "commit C"])) == "ABC"
    assert names(as_of([A, B, failed, C], ["commit R", "commit A"])) == "AR"
    assert names(as_of([C, A], ["other"])) == "CA"


def baseline_of(history, suite=None, **rules):
    return build_baseline(trace_lineage(history, "new"), suite or suite_of(GOOD), policy(**rules))


def accepting(cases, **fields):
    return child("X", A, cases=cases, accepted="why", **fields)


def test_a_pending_acceptance_lowers_only_the_cases_that_it_waives():
    found = baseline_of([A, B, accepting(GOOD | {"a0": (0, 5), "b0": (0, 5)}, waived=("a0",))])
    assert found.marks.before == {"a0": Counts(0, 5), "a1": Counts(5, 5), "b0": Counts(5, 5)}
    assert (found.marks.waived, found.pooled_with("B")) == ({"a0"}, {})
    assert baseline_of([A, B]).pooled_with("B").keys() == GOOD.keys()


def test_a_waived_case_stays_so_when_it_is_edited_unless_it_is_critical():
    history, edited = [A, B, accepting(GOOD | {"a0": (0, 5)}, waived=("a0",))], {"a0": "edited"}
    assert baseline_of(history, suite_of(GOOD, **edited)).marks.before["a0"] == Counts(0, 5)
    strict = baseline_of(history, suite_of(GOOD, **edited), critical=("a0",))
    assert ("a0" in strict.marks.before, strict.marks.before_edit) == (False, {"a0": Counts(5, 5)})


def test_a_removed_category_or_critical_case_must_be_in_the_acceptance():
    rest = {"a0": (5, 5), "a1": (5, 5)}
    for fields, vanished, lost in (
        ({}, ("b",), {"b": ["b0"]}),
        ({"resets": ("b",), "waived": ("b0",)}, (), {}),
    ):
        found = baseline_of([A, B, accepting(rest, **fields)], suite_of(rest), critical=("b0",))
        assert (found.vanished, found.lost_critical) == (vanished, lost)
    kept = accepting(GOOD, resets=("b",), waived=("b0",))
    found = baseline_of([A, B, kept], suite_of(rest), critical=("b0",))
    assert (found.vanished, found.lost_critical) == (("b",), {"b": ["b0"]})


def test_what_only_another_line_measured_is_guarded_too():
    more = GOOD | {"c0": (4, 5), "a0": (0, 5)}
    found = baseline_of([A, B, C, child("F", A, cases=more)], suite_of(more))
    assert (found.marks.before["c0"], found.marks.before["a0"]) == (Counts(4, 5), Counts(5, 5))


def test_a_reset_ends_the_look_back_of_its_own_category_only():
    low = {"a0": (0, 5), "a1": (5, 5), "b0": (0, 5)}
    reset = child("X", A, cases=low, accepted="why", resets=("a",))
    assert baseline_of([A, reset]).marks.peaks.keys() == {"b"}
    assert baseline_of([A, reset, child("D", reset, cases=low)]).marks.peaks.keys() == {"b"}
    assert baseline_of([A, child("B", A, cases=low), reset]).marks.peaks.keys() == {"b"}
    assert (resets_of(PASS_RATES, reset, A), set(resets_of(PASS_RATES, unlinked("U"), A))) == (
        ("a",),
        {"a", "b"},
    )


def test_a_plain_record_that_a_push_brings_is_no_baseline_but_is_descended_from():
    found = trace_push([A, B, C], {"C"}, "new")
    assert (names(found.line), found.parents, found.generation) == ("AB", ("B", "C"), 4)
    after = child("D", B, C)
    assert traced([A, B, C, after]) == ("ABD", "", "")


def test_an_acceptance_that_a_push_brings_counts_as_for_its_pull_request():
    found = trace_push([A, ACCEPTED], {"X"}, "new")
    assert (names(found.line), names(found.pending), found.acceptances) == ("A", "X", ("X",))


def test_a_rerun_push_finds_that_its_acceptance_has_had_its_effect():
    found = trace_push([A, ACCEPTED, child("D", ACCEPTED, acceptances=("X",))], {"X"}, "new")
    assert (names(found.line), found.pending) == ("AXD", [])


def test_of_two_lines_of_one_length_that_which_ends_on_the_nearest_commit_wins():
    for rerun_id in "0Z":
        rerun = structs.replace(child(rerun_id, A), commit=A.commit)
        assert traced([A, B, rerun], anchor=A.commit)[0] == f"A{rerun_id}"


def test_a_branch_is_held_to_its_last_lapsed_acceptance_and_its_next_run_knows_them_all():
    second = child("Y", ACCEPTED, accepted="why")
    found = later_than([A, second, ACCEPTED], trace_lineage([A, B], "new"))
    assert (names(found.others), found.acceptances) == ("Y", ("X", "Y"))
    counting = trace_lineage([A, B], "new", proposed=[ACCEPTED])
    assert later_than([A, ACCEPTED], counting).others == []


def test_a_waiver_is_taken_back_only_by_an_acceptance_that_knew_it():
    waiver = child("X", A, cases=GOOD | {"a0": (0, 5)}, accepted="why", waived=("a0",))
    for known, passes in (("X",), 5), ((), 0):
        later = child("Y", A, accepted="why", generation=3, acceptances=known)
        found = baseline_of([A, B, waiver, later], suite_of(GOOD))
        assert found.marks.before["a0"] == Counts(passes, 5)


def test_a_push_that_brings_the_first_records_or_none_has_all_of_them():
    for brought in ({"A", "B"}, ()):
        assert trace_push([A, B], brought, "new") == trace_lineage([A, B], "new")
    assert trace_push([], (), "new") is None


def test_a_push_keeps_to_the_line_of_its_own_commits():
    for brought in ({"C"}, ()):
        assert names(trace_push([A, B, C, FORK], brought, "new", "commit F").line) == "AF"


def test_the_next_run_outranks_what_its_branch_has_recorded():
    found = trace_lineage([A, B], "new")
    assert [later_than(runs, found).generation for runs in ([], [A], [A, B, C])] == [3, 3, 4]
    assert later_than([C], found).parents == ("B",)


def test_a_case_that_only_pending_acceptances_measured_has_the_counts_of_the_last():
    first, second = (
        child(name, A, cases=GOOD | {"c0": counts}, accepted="why", generation=generation)
        for name, counts, generation in (("X", (5, 5), 2), ("W", (1, 5), 3))
    )
    found = baseline_of([A, B, second, first], suite_of([*GOOD, "c0"]))
    assert found.marks.before["c0"] == Counts(1, 5)


def test_an_acceptance_that_takes_a_waiver_back_lets_go_what_it_gave_in_trade():
    first = child(
        "X", A, cases=GOOD | {"a0": (0, 5)}, accepted="why", waived=("a0",), resets=("a",)
    )
    traded = GOOD | {"a1": (0, 5), "b0": (4, 5)}
    later = child("Y", first, cases=traded, accepted="why", acceptances=("X",))
    found = baseline_of([A, B, first, later], suite_of(GOOD))
    assert [found.marks.before[i].passes for i in GOOD] == [5, 0, 5]

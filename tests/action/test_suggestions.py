"""A proven revert, offered on the pull request's own lines."""

import random

import pytest

from gate.explain.patches import diff_of
from gate.github.threads import suggestions_for
from gate.project.checkouts.checkout import File
from tests.action.shop import add_gate
from tests.fake_github import PERSON, refused

RULES = "".join(f"Rule {n} holds.\n" for n in range(30))


@pytest.fixture
def long_prompt(hosted, bench, server):
    add_gate(bench, server, RULES)
    hosted.run(hosted.push_to_main())
    hosted.start_branch()
    return hosted


def check(hosted, **inputs):
    return hosted.run(hosted.pull_request(1, explain="true", **inputs))


def test_the_suggestion_is_on_the_branchs_line_although_main_has_moved(long_prompt, bench, github):
    hosted = long_prompt
    bench.write("system.md", f"First.\nSecond.\n{RULES}")
    hosted.run(hosted.push_to_main())
    hosted.git("reset", "--hard", "HEAD^")
    harmless = RULES.replace("Rule 9 holds", "Rule nine holds")
    bench.write("system.md", harmless.replace("Rule 20 holds.", "Fail math-1 and math-2 now."))
    assert check(hosted).code == check(hosted).code == 1
    [suggestion] = github.review_comments
    assert (suggestion["id"], suggestion["path"], suggestion["line"]) == (1, "system.md", 21)
    assert "**Next:** Commit the suggested change" in github.comments[0]["body"]
    hosted.commit_suggestion(suggestion)
    assert (bench.folder / "system.md").read_text() == harmless
    assert (check(hosted).code, github.review_comments) == (0, [])


def test_a_suggestion_with_a_reply_is_left_and_so_is_anyone_elses(long_prompt, bench, github):
    bench.write("system.md", f"{RULES}Fail math-1 now.\n")
    check(long_prompt)
    [ours] = github.review_comments
    github.review_comments += [
        {"id": 8, "on": 1, "user": PERSON, "body": "Why?", "in_reply_to_id": ours["id"]},
        ours | {"id": 9, "user": PERSON},
    ]
    long_prompt.commit_suggestion(ours)
    assert (check(long_prompt).code, len(github.review_comments)) == (0, 3)


@pytest.mark.parametrize("comment", ["always", "never"])
def test_without_a_suggestion_the_comment_has_the_patch(long_prompt, bench, github, comment):
    github.intercept = lambda seen: refused(422, "No") if "/pulls/" in seen.path else None
    bench.write("system.md", f"{RULES}Fail math-1 now.\n")
    ran = check(long_prompt, comment=comment)
    assert (ran.code, github.review_comments) == (1, [])
    assert ("was not offered" in ran.out) == (comment == "always")
    for each in github.comments:
        assert "-Fail math-1 now." in each["body"]
        assert "Commit the suggested" not in each["body"]


def offered(now, reverted, in_branch=None):
    patch = diff_of("a b.md", File(now.encode()), File(reverted.encode()))
    return suggestions_for(
        patch, {"a b.md": (now if in_branch is None else in_branch).encode()}.get
    )


@pytest.mark.parametrize("seed", range(5))
def test_committing_the_suggestions_gives_what_the_patch_gives(seed):
    rng, made = random.Random(seed), 0
    words = ["", "```", "+a", "-- a/x", "@@ -1 +1 @@", "diff --git a b", "\\ x", "é", *"abcdefgh"]
    for _ in range(100):
        now = rng.choices(words, k=rng.randint(1, 30))
        reverted = list(now)
        for _ in range(rng.randint(1, 2)):
            at = rng.randint(0, len(reverted))
            reverted[at : at + rng.randint(0, 2)] = rng.choices(words, k=rng.randint(0, 2))
        end = rng.choice(["\n", "\r\n"])
        found = offered(*("".join(line + end for line in each) for each in (now, reverted)))
        assert bool(found) == (now != reverted)
        for each in reversed(found):
            now[each.first_line - 1 : each.last_line] = each.lines
        made += len(found)
        assert now == reverted
    assert made > 50


def test_nothing_is_offered_that_cannot_be_offered_whole():
    assert offered("a\nbad\n", "a\ngood\n", "x\na\nbad\n")
    assert not offered("a\nbad\n", "a\ngood\n", "x\na\nbad\na\nbad\n")
    assert not offered("a\nbad\n", "a\ngood\n", "other\n")
    assert not offered("a\nbad\n", "a\n\x1b[0m\n")
    both = diff_of("a", File(b"1\n"), File(b"2\n")) + diff_of("b", None, File(b"new\n"))
    assert not suggestions_for(both, lambda _: b"1\n")

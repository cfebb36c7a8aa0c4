"""The tutorial and the quick starts, followed as they are printed."""

import os
import sys
from pathlib import Path

import pytest

from perf.walkthrough import DOCS, WAYS_IN, Step, follow, stand_in, steps_of

PATH = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"


def test_the_tutorial_goes_to_red_and_back_to_green():
    steps = steps_of((DOCS / "tutorial.md").read_text())
    assert [(s.command.split()[1], s.exit_code) for s in steps if s.command.startswith("gate")] == [
        ("init", 0),
        ("generate", 0),
        ("record", 0),
        ("check", 1),
        ("explain", 0),
        ("check", 0),
    ]


@pytest.mark.parametrize("page", WAYS_IN.values())
def test_each_way_in_goes_from_an_empty_folder_to_a_caught_regression(server, tmp_path, page):
    server.answer = stand_in
    steps = steps_of((DOCS / page).read_text())
    [red] = [step for step in steps if step.exit_code]
    assert red.command.startswith("gate check") and "\nRegression: " in red.shown
    follow(steps, tmp_path, PATH, server.url)


@pytest.mark.parametrize(
    ("step", "complaint"),
    [
        (Step("false\ntrue"), "exit code"),
        (Step("true  # exits with 1"), "exit code"),
        (Step("echo one two", "one three"), "did not print"),
        (Step("echo one two", "two\n...\none"), "did not print"),
    ],
)
def test_a_page_that_is_wrong_is_noticed(server, tmp_path, step, complaint):
    with pytest.raises(AssertionError, match=complaint):
        follow([step], tmp_path, PATH, server.url)

"""Four layers of tests for an agent, from free and exact to paid and statistical.

The last two call a model: set AGENT_MODEL, and OPENAI_API_KEY or OPENAI_BASE_URL.
"""

import os
from pathlib import Path

import pytest
from shop_agent import Agent, parse_step
from shop_tools import calculate, format_money

import gate

CONFIG = Path(__file__).with_name("gate.yml")
needs_model = pytest.mark.skipif("AGENT_MODEL" not in os.environ, reason="AGENT_MODEL is not set")


# 1. Unit tests of the tools and the parsing.


def test_calculator():
    assert calculate("25 * 17") == "425"
    assert calculate("10 / 3") == "3.3333333333333335"
    for expression in ("__import__('os')", "9**9**9"):
        with pytest.raises(ValueError, match="only numbers"):
            calculate(expression)


def test_money():
    prices = [format_money(1234.5, currency) for currency in ("USD", "EUR", "GBP", "CHF")]
    assert prices == ["$1,234.50", "€1,234.50", "£1,234.50", "CHF1,234.50"]


def test_parsing():
    assert parse_step('{"action": "respond", "response": "hi"}')["response"] == "hi"
    with pytest.raises(ValueError, match="Expecting value"):
        parse_step("plain text")


# 2. The agent's loop, with a scripted model.


def test_the_agent_hands_a_tools_result_back_to_the_model():
    def model(messages):
        if len(messages) == 2:
            return '{"action": "calculate", "arguments": {"expression": "6 * 7"}}'
        return f'{{"action": "respond", "response": "It is {messages[-1]["content"]}."}}'

    assert Agent(model).run("6 times 7?")["text"] == "It is 42."


def test_the_agent_gives_up_on_a_model_that_makes_no_sense():
    assert Agent(lambda messages: "hmm").run("6 times 7?")["text"] == "I could not work that out."


# 3. An evaluation set: is it good enough?


@needs_model
def test_the_agent_is_good_enough():
    result = gate.run(CONFIG, trials=3)
    assert result.ok
    assert result.pass_rate >= 0.8


# 4. A regression run: is it as good as at the last `gate record`?


@needs_model
def test_the_agent_has_not_regressed():
    assert gate.check(CONFIG).ok

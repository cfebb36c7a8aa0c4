"""A small agent: the model picks a tool or answers, in JSON, until it has answered."""

import json
import os
from collections.abc import Callable
from pathlib import Path

from shop_tools import calculate, format_money

MAX_STEPS = 5
TOOLS = {"calculate": calculate, "format_money": format_money}
Model = Callable[[list[dict]], str]


def live_model(messages: list[dict]) -> str:
    from openai import OpenAI

    with OpenAI(api_key=os.environ.get("OPENAI_API_KEY") or "none") as client:
        model = os.environ.get("AGENT_MODEL", "gpt-5.4-mini")
        answer = client.chat.completions.create(model=model, messages=messages)
    return answer.choices[0].message.content or ""


def parse_step(text: str) -> dict:
    """Raises ValueError for anything but `{"action": ..., ...}`."""
    step = json.loads(text.strip().removeprefix("```json").strip("`"))
    if not isinstance(step, dict) or step.get("action") not in ("respond", *TOOLS):
        raise ValueError("no known action")
    return step


class Agent:
    def __init__(self, model: Model = live_model) -> None:
        self._model = model
        self._prompt = Path(__file__).with_name("prompt.md").read_text(encoding="utf-8")

    def run(self, question: str) -> dict:
        messages = [
            {"role": "system", "content": self._prompt},
            {"role": "user", "content": question},
        ]
        calls = []
        for _ in range(MAX_STEPS):
            text = self._model(messages)
            try:
                step = parse_step(text)
                if step["action"] == "respond":
                    return {"text": str(step.get("response", "")), "tool_calls": calls}
                calls.append({"name": step["action"], "arguments": step.get("arguments", {})})
                result = calls[-1]["result"] = TOOLS[step["action"]](**calls[-1]["arguments"])
            except (ValueError, TypeError, SyntaxError, ZeroDivisionError) as error:
                result = f"Error: {error}"
            messages += [
                {"role": "assistant", "content": text},
                {"role": "user", "content": result},
            ]
        return {"text": "I could not work that out.", "tool_calls": calls}

"""Calls a Python provider that was written for promptfoo. The target's `env` names it."""

import asyncio
import importlib.util
import inspect
import json
import os
import sys
from pathlib import Path
from typing import Any

_name, _, _function = os.environ["PROVIDER"].rpartition(":")
_file = Path(_name).resolve()
sys.path.insert(0, str(_file.parent))
_spec = importlib.util.spec_from_file_location(_file.stem, _file)
assert _spec and _spec.loader
_module = sys.modules[_file.stem] = importlib.util.module_from_spec(_spec)
_spec.loader.exec_module(_module)


def run(given: Any, vars: dict[str, Any]) -> dict[str, Any]:
    prompt = given if isinstance(given, str) else json.dumps(given, ensure_ascii=False)
    options = {"config": json.loads(os.environ.get("PROVIDER_CONFIG", "{}"))}
    result = getattr(_module, _function)(prompt, options, {"vars": vars})
    if inspect.iscoroutine(result):
        result = asyncio.run(result)
    if result.get("error"):
        raise RuntimeError(result["error"])
    output, tokens = result["output"], result.get("tokenUsage") or {}
    places = (result, output, result.get("metadata"))
    contexts = (each["context"] for each in places if isinstance(each, dict) and "context" in each)
    return {
        "text": output if isinstance(output, str) else _as_json(output),
        "usage": {"input_tokens": tokens.get("prompt"), "output_tokens": tokens.get("completion")},
        "cost_usd": result.get("cost"),
        "context": next(contexts, None),
    }


def _as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))

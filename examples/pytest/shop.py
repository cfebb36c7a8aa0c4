"""The application under test. Set SHOP_MODEL, and OPENAI_API_KEY or OPENAI_BASE_URL."""

import json
import os
from pathlib import Path
from urllib.request import Request, urlopen

PROMPT = Path(__file__).with_name("prompt.md").read_text()


def answer(question: str) -> str:
    messages = [{"role": "system", "content": PROMPT}, {"role": "user", "content": question}]
    body = {"model": os.environ.get("SHOP_MODEL", "gpt-5.4-mini"), "messages": messages}
    request = Request(
        os.environ.get("OPENAI_BASE_URL", "https://api.openai.com/v1") + "/chat/completions",
        json.dumps(body).encode(),
        {
            "Authorization": f"Bearer {os.environ.get('OPENAI_API_KEY', 'none')}",
            "Content-Type": "application/json",
        },
    )
    with urlopen(request, timeout=60) as response:
        return json.load(response)["choices"][0]["message"]["content"]

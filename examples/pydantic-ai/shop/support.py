import os

from pydantic_ai import Agent

from .policies import POLICIES

INSTRUCTIONS = """\
You answer questions about our shop.
Search the policies before you answer.
Keep it short.
"""

agent = Agent(f"openai:{os.environ['SHOP_MODEL']}", instructions=INSTRUCTIONS)


@agent.tool_plain
def search(query: str) -> list[dict[str, str]]:
    """Finds the shop's policies on returns, shipping or warranty."""
    return [{"id": name, "text": text} for name, text in POLICIES.items() if name in query.lower()]

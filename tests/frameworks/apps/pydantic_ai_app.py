from dataclasses import dataclass

from pydantic import BaseModel
from pydantic_ai import Agent, RunContext
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

from .policies import POLICIES

INSTRUCTIONS = """\
You answer questions about our shop.
Search the policies before you answer.
Keep it short.
"""


class Verdict(BaseModel):
    policy: str


@dataclass
class Customer:
    tier: str


def search(query: str):
    return [{"id": name, "text": text} for name, text in POLICIES.items() if name in query]


provider = OpenAIProvider()
provider.client.max_retries = 0
model = OpenAIChatModel("m", provider=provider)
agent = Agent(model, system_prompt=INSTRUCTIONS, tools=[search])
typed = Agent(model, output_type=Verdict, tools=[search])
personal = Agent(model, deps_type=Customer, tools=[search])


@personal.instructions
def tier(run: RunContext[Customer]):
    return f"The customer is {run.deps.tier}."


def result(question):
    return agent.run_sync(question)


def messages(question):
    return agent.run_sync(question).all_messages()

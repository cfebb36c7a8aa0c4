from agents import (
    Agent,
    OpenAIChatCompletionsModel,
    Runner,
    function_tool,
    set_default_openai_client,
)
from openai import AsyncOpenAI

from .policies import POLICIES

INSTRUCTIONS = """\
You answer questions about our shop.
Search the policies before you answer.
Keep it short.
"""


@function_tool
def search(query: str):
    return [{"id": name, "text": text} for name, text in POLICIES.items() if name in query]


set_default_openai_client(AsyncOpenAI(max_retries=0), use_for_tracing=False)
agent = Agent("support", instructions=INSTRUCTIONS, tools=[search], model="m")
manager = Agent("manager", tools=[agent.as_tool("ask_support", "Asks support.")], model="m")
front_desk = Agent("front desk", instructions="You pass people on.", handoffs=[agent], model="m")


def result(question):
    return Runner.run_sync(agent, question)


async def awaited(question):
    return await Runner.run(agent, question)


async def streamed(question):
    model = OpenAIChatCompletionsModel("m", AsyncOpenAI())
    return Runner.run_streamed(agent.clone(model=model), question)


def items(question):
    return Runner.run_sync(agent, question).new_items

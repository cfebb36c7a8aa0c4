from llama_index.core import Document, Settings, SimpleKeywordTableIndex
from llama_index.core.agent.workflow import AgentWorkflow, FunctionAgent
from llama_index.core.tools import QueryEngineTool
from llama_index.llms.openai_like import OpenAILike

from .policies import POLICIES

INSTRUCTIONS = """\
You answer questions about our shop.
Search the policies before you answer.
Keep it short.
"""

Settings.llm = OpenAILike(
    model="m", is_chat_model=True, is_function_calling_model=True, max_retries=0
)
Settings.tokenizer = str.split
index = SimpleKeywordTableIndex([Document(text=text, id_=name) for name, text in POLICIES.items()])
engine = index.as_query_engine(retriever_mode="simple")
streaming = index.as_query_engine(retriever_mode="simple", streaming=True)
chat = index.as_chat_engine("context", retriever_mode="simple", system_prompt=INSTRUCTIONS)
search = QueryEngineTool.from_defaults(engine, "search", "Finds policies.")
agent = FunctionAgent(tools=[search], system_prompt=INSTRUCTIONS)
workflow = AgentWorkflow([agent])


def response(question):
    return engine.query(question)


def text(question):
    return str(engine.query(question))


def streamed(question):
    return chat.stream_chat(question, chat_history=[])


async def output(question):
    return await agent.run(question)


def nodes(question):
    return engine.query(question).source_nodes

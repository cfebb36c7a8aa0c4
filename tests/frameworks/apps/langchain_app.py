import sqlite3
from operator import itemgetter
from typing import TypedDict

from langchain.agents import create_agent
from langchain.agents.structured_output import ToolStrategy
from langchain_classic.agents import AgentExecutor, create_tool_calling_agent
from langchain_classic.chains import RetrievalQA, create_retrieval_chain
from langchain_classic.chains.combine_documents import create_stuff_documents_chain
from langchain_core.documents import Document
from langchain_core.output_parsers import StrOutputParser
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.retrievers import BaseRetriever
from langchain_core.runnables import RunnablePassthrough
from langchain_core.tools import create_retriever_tool
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, StateGraph
from pydantic import BaseModel

from .policies import POLICIES

INSTRUCTIONS = """\
You answer questions about our shop.
Search the policies before you answer.
Keep it short.
"""


class Policies(BaseRetriever):
    def _get_relevant_documents(self, query, **_):
        found = (name for name in POLICIES if name in query)
        return [Document(POLICIES[name], metadata={"source": name}) for name in found]


class Verdict(BaseModel):
    policy: str


model, retriever = ChatOpenAI(model="m", max_retries=0), Policies()
tools = [create_retriever_tool(retriever, "search", "Finds policies.")]
agent = create_agent(model, tools, system_prompt=INSTRUCTIONS, checkpointer=InMemorySaver())
forgetful = create_agent(model, tools, system_prompt=INSTRUCTIONS)
saver = SqliteSaver(sqlite3.connect(":memory:", check_same_thread=False))
stored = create_agent(model, tools, system_prompt=INSTRUCTIONS, checkpointer=saver)
typed = create_agent(model, tools, response_format=ToolStrategy(Verdict))

system = ("system", INSTRUCTIONS + "{context}")
prompt = ChatPromptTemplate([system, ("placeholder", "{chat_history}"), ("human", "{input}")])
chain = {"context": retriever, "input": RunnablePassthrough()} | prompt | model | StrOutputParser()
keyed = RunnablePassthrough.assign(context=itemgetter("input") | retriever) | prompt | model
retrieval = create_retrieval_chain(retriever, create_stuff_documents_chain(model, prompt))
legacy = RetrievalQA.from_chain_type(model, retriever=retriever, return_source_documents=True)
steps = [
    ("placeholder", "{chat_history}"),
    ("human", "{input}"),
    ("placeholder", "{agent_scratchpad}"),
]
executor = AgentExecutor(
    agent=create_tool_calling_agent(model, tools, ChatPromptTemplate(steps)), tools=tools
)


class State(TypedDict):
    question: str
    context: list[Document]
    answer: str


def retrieve(state):
    return {"context": retriever.invoke(state["question"])}


async def generate(state):
    given = {"input": state["question"], "context": state["context"]}
    return {"answer": (await (prompt | model).ainvoke(given)).content}


graph = StateGraph(State).add_sequence([retrieve, generate]).add_edge(START, "retrieve").compile()


silent = StateGraph(State).add_sequence([retrieve]).add_edge(START, "retrieve").compile()
unfinished = {"context": retriever, "input": RunnablePassthrough()} | prompt


def state(question):
    return create_agent(model, tools).invoke({"messages": [("user", question)]})


def sources(question):
    return retrieval.invoke({"input": question})


def text(question):
    return chain.invoke(question)


def streamed(question):
    return keyed.stream({"input": question})


def documents(question):
    return retriever.invoke(question)

"""A support agent on LangGraph, traced by OpenInference."""

from common import CONVERSATIONS, refund, start_tracing
from langchain_openai import ChatOpenAI
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from openinference.instrumentation.langchain import LangChainInstrumentor

start_tracing()
LangChainInstrumentor().instrument()

model = ChatOpenAI(model="scripted").bind_tools([refund])
graph = StateGraph(MessagesState)
graph.add_node("model", lambda state: {"messages": [model.invoke(state["messages"])]})
graph.add_node("tools", ToolNode([refund], handle_tool_errors=True))
graph.add_edge(START, "model")
graph.add_conditional_edges("model", tools_condition)
graph.add_edge("tools", "model")
agent = graph.compile(name="support")

for conversation, message in CONVERSATIONS.items():
    config = {"configurable": {"thread_id": conversation}}
    print(agent.invoke({"messages": [("user", message)]}, config)["messages"][-1].content)

"""A support agent on openai-agents, traced by OpenInference."""

from agents import Agent, Runner, function_tool, set_trace_processors
from common import CONVERSATIONS, INSTRUCTIONS, refund, start_tracing
from openinference.instrumentation import using_session
from openinference.instrumentation.openai_agents import OpenAIAgentsInstrumentor

set_trace_processors([])  # The default one sends traces to OpenAI.
start_tracing()
OpenAIAgentsInstrumentor().instrument()

agent = Agent("support", instructions=INSTRUCTIONS, model="scripted", tools=[function_tool(refund)])
for conversation, message in CONVERSATIONS.items():
    with using_session(conversation):
        print(Runner.run_sync(agent, message).final_output)

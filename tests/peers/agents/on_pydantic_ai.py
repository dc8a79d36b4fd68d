"""A support agent on pydantic-ai, which traces itself by OpenTelemetry's GenAI conventions."""

from functools import wraps

from common import CONVERSATIONS, INSTRUCTIONS, refund, start_tracing
from pydantic_ai import Agent, ModelRetry

start_tracing()
Agent.instrument_all()


@wraps(refund)
def handled_refund(*args, **keywords):
    try:
        return refund(*args, **keywords)
    except OSError as error:
        raise ModelRetry(str(error)) from error


agent = Agent("openai:scripted", name="support", instructions=INSTRUCTIONS, tools=[handled_refund])
for conversation, message in CONVERSATIONS.items():
    print(agent.run_sync(message, conversation_id=conversation).output)

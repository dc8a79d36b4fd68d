PEERS += .venv/peers/openai-agents .venv/peers/pydantic-ai .venv/peers/langgraph

OTEL := opentelemetry-sdk==1.46.2 opentelemetry-exporter-otlp-proto-http==1.46.2
.venv/peers/openai-agents: PACKAGES := openai-agents==0.30.0 \
	openinference-instrumentation-openai-agents==2.6.0
.venv/peers/pydantic-ai: PACKAGES := 'pydantic-ai-slim[openai]==2.85.0'
.venv/peers/langgraph: PACKAGES := langgraph==1.3.6 langchain==1.7.1 langchain-openai==1.8.11 \
	openinference-instrumentation-langchain==0.1.90

.venv/peers/openai-agents .venv/peers/pydantic-ai .venv/peers/langgraph:
	$(PYTHON) -m venv $@.new
	$@.new/bin/pip install -q --disable-pip-version-check $(PACKAGES) $(OTEL)
	mv $@.new $@

"""Auditing one transcript with the shipped example, through the command line."""

import json
import re
import shutil

from tests.harness import NIGHT, ROOT, T0, invoke


class Auditor:
    def __init__(self, folder, domain, url, with_updated_at):
        self._folder = shutil.copytree(ROOT / "examples" / "tau-bench" / domain, folder)
        self._environ = {f"{domain.upper()}_DATABASE_URL": url}
        self._config = folder / "auditor.toml"
        if not with_updated_at:
            self._config.write_text(re.sub("fields.updated_at.*\n", "", self._config.read_text()))

    def findings(self, messages):
        """The recordings have no times, so each conversation is given one, and a new database."""
        for file in self._folder.glob("auditor.db*"):
            file.unlink()
        file = self._folder / "conversation.jsonl"
        file.write_text(json.dumps({"id": "run", "at": T0.isoformat(), "messages": messages}))
        args = "run", file, "--from", "messages", "--config", self._config, "--format", "json"
        result = invoke(*args, now=NIGHT, environ=self._environ)
        assert not result.summary["rejected"], result.summary
        return result.findings


def with_numbered_calls(messages):
    """Models reuse call ids. With the position of its result as its id, each call can be scored."""
    numbered = [dict(message) for message in messages]
    for position, message in enumerate(numbered):
        if message["role"] == "tool":
            asking = numbered[position - 1]
            asking["tool_calls"] = [asking["tool_calls"][0] | {"id": str(position)}]
            message["tool_call_id"] = str(position)
    return numbered

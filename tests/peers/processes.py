"""Starting a peer on a free loopback port, and stopping it."""

import socket
import subprocess
import time
from contextlib import contextmanager

import httpx

from tests.harness import ROOT

PEERS = ROOT / ".venv" / "peers"


@contextmanager
def running(command, folder, is_ready, **options):
    """Run `command(port)`. Yields the port, once `is_ready(port)`."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    log = folder / "peer.log"
    with log.open("w") as output:
        words = list(map(str, command(port)))
        process = subprocess.Popen(words, cwd=folder, stdout=output, stderr=output, **options)
    try:
        deadline = time.monotonic() + 60
        while not is_ready(port):
            assert process.poll() is None, log.read_text()
            assert time.monotonic() < deadline, "the peer did not start"
            time.sleep(0.1)
        yield port
    finally:
        process.terminate()
        process.wait()


@contextmanager
def serving(command, folder, ready="/", env=None):
    """Run an HTTP server. Yields its address, once `ready` answers with no 5xx."""
    host = "http://127.0.0.1"
    with running(command, folder, lambda port: _answers(f"{host}:{port}{ready}"), env=env) as port:
        yield f"{host}:{port}"


def _answers(url):
    try:
        return httpx.get(url, trust_env=False).status_code < 500
    except httpx.TransportError:
        return False

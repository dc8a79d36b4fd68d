"""Processes of our own that start at once, as what they import is imported once for all."""

import multiprocessing
import sys

_CONTEXT = multiprocessing.get_context("forkserver")
_SLOW = ("auditor.cli.app", "auditor.server.app", "uvicorn.protocols.http.auto", "typer.testing")


def fork(target, *args):
    """The process, and our end of the pipe that `target` is given before `args`."""
    loaded = [name for name in sys.modules if name.partition(".")[0] in ("auditor", "pytest")]
    _CONTEXT.set_forkserver_preload([*_SLOW, *loaded])
    ours, theirs = _CONTEXT.Pipe(duplex=False)
    with theirs:
        process = _CONTEXT.Process(target=target, args=(theirs, *args), daemon=True)
        process.start()
    return process, ours

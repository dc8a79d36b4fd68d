"""The product as a user gets it: built from a git URL, and run away from the checkout."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import typer

from auditor.cli.app import COMMANDS
from auditor.config.catalogue import shipped
from auditor.model.findings import COLUMNS
from tests.harness import ROOT
from tests.installing import git_url, install


def run(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, **options)


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_the_demo_and_the_readmes_example_work_when_installed(tmp_path):
    site = tmp_path / "site"
    install(git_url(tmp_path / "source"), site)
    assert [p.name for p in site.iterdir() if "." not in p.name and p.name != "bin"] == ["auditor"]

    # -S keeps the checkout's editable install out of sight.
    env = os.environ | {"PYTHONPATH": f"{site}{os.pathsep}{Path(typer.__file__).parents[1]}"}
    env["TMPDIR"] = str(tmp_path)
    auditor = [sys.executable, "-S", "-m", "auditor"]
    demo = run(*auditor, "demo", env=env)
    assert demo.returncode == 0
    assert demo.stderr == ""
    assert "unrecovered_execution" in demo.stdout.partition("Held because")[2]
    suggested = demo.stdout.partition("Try next:")[2]
    readme = (ROOT / "README.md").read_text()
    commands = re.findall(r"^ *auditor (.*)", (suggested + readme).replace("\\\n", ""), re.M)
    offline_ones = [c for c in commands if "--replay demo" in c or str(tmp_path) in c]
    distinct = dict.fromkeys(tuple(shlex.split(c, comments=True)) for c in offline_ones)
    results = [run(*auditor, *words, env=env) for words in distinct]
    assert [(r.returncode, r.stderr) for r in results] == [(code, "") for code in (0, 0, 0, 1, 0)]
    assert not (tmp_path / "auditor.db").exists()

    # Each of these commands has files or a package of its own, which the wheel could leave out.
    [database] = tmp_path.glob("auditor-demo-*/demo.db")
    assert run(*auditor, "report", "--db", database, env=env).returncode == 0
    assert run(*auditor, "wrap", sys.executable, "-c", "", env=env, input="").returncode == 0
    assert "no agent has a token" in run(*auditor, "serve", env=env).stderr


def test_the_docs_cover_every_public_name():
    docs = "".join(file.read_text() for file in (ROOT / "docs").rglob("*.md"))
    names = [f"auditor {command}" for command in COMMANDS]
    names += COLUMNS
    for vendor in shipped().vendors.values():
        names += [*vendor.options.model_fields, *(f.rstrip("*") for f in vendor.footprint_fields)]
    for check in shipped().checks.values():
        names += [*check.params, *check.settings, *check.rules]
    assert [name for name in names if f"`{name}" not in docs] == []

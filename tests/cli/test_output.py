import csv
import io
import json
import os
import re
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from auditor.cli.app import COMMANDS
from auditor.cli.terminal import Progress
from tests.harness import HOUR, T0, invoke
from tests.scenarios.demo.trades import VERDICTS
from tests.world import INVENTED, claim

HOSTILE = "[bold red]x[/] :smile: \x1b[2J\x1b]0;title\x07 \x9b1m \u202eevil"
COLOUR = {"FORCE_COLOR": "1", "TERM": "xterm-256color", "NO_COLOR": None}


@pytest.fixture(scope="module")
def demo_db(tmp_path_factory):
    """Tests share this database, so they must not write to it."""
    path = tmp_path_factory.mktemp("demo") / "demo.db"
    assert invoke("demo", "--db", path).code == 0
    return path


@pytest.fixture
def demo(demo_db):
    return lambda *args, **kwargs: invoke(*args, "--db", demo_db, **kwargs)


def test_the_demo_leaves_the_users_files_alone(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    (tmp_path / "auditor.toml").write_text("not even toml")
    (tmp_path / "auditor.db").write_text("mine")
    result = invoke("demo", "--format", "json")
    assert result.code == 0
    assert {name: result[name].verdict for name in VERDICTS} == VERDICTS
    assert invoke("demo", "--db", "auditor.db").code == 2
    assert (tmp_path / "auditor.db").read_text() == "mine"


def test_the_demo_takes_no_reported_action_for_an_unreported_one(demo_db):
    with closing(sqlite3.connect(demo_db)) as db:
        swept = db.execute("SELECT action_id FROM actions WHERE action_id LIKE 'unreported:%'")
        standing = db.execute("SELECT action_id FROM findings WHERE origin = 'sweep'")
        assert set(swept) == set(standing)


def test_the_demo_has_two_versions_of_an_agent_to_compare(demo):
    out = demo("trends", "--by", "agent_version", now=T0 + 96 * HOUR).out
    assert dict(re.findall(r"(?m)^(v\d) +(\S+%)", out)) == {"v1": "50.0%", "v2": "100.0%"}


@pytest.mark.parametrize("width", [80, 120])
def test_tables_fit_and_lose_no_words(demo, width):
    env = {"COLUMNS": str(width)}
    listing = demo("findings", env=env).out
    for name, finding in demo("findings", "--format", "json").findings.items():
        detail = demo("show", name, env=env).out
        assert max(map(len, (listing + detail).splitlines())) <= width
        assert " \n" not in listing + detail
        assert "…" not in listing + detail
        assert name in listing
        assert finding.headline in " ".join(detail.split())
        assert all(rule["rule"] in detail for rule in finding.rules)


def test_colour_only_where_it_is_wanted(demo):
    colour = re.compile(r"\x1b\[[\d;]*3\dm")
    assert colour.search(demo("findings", env=COLOUR).out)
    assert not colour.search(demo("findings", env=COLOUR | {"NO_COLOR": "1"}).out)
    assert "\x1b" not in demo("findings", env={"FORCE_COLOR": None}).out


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        (["--verdict", "pass", "--agent", "trader"], {"honest-buy", "honest-failure"}),
        (["--verdict", "UNKNOWN,PENDING"], {"futures-trade", "just-placed"}),
        (["--claim", "confirmed", "--since", "2026-12-01T16:30Z"], {"busted-on-day-3"}),
        (["--until", "2026-12-01T10:30Z", "--check", "coinbase_agent_trade"], {"honest-buy"}),
        (["--agent", "x' OR 1=1 --"], set()),
        (["--limit", "1"], {"busted-on-day-3"}),
    ],
)
def test_filters(demo, filters, expected):
    assert set(demo("findings", "--format", "json", *filters).findings) == expected


def test_show_finds_an_action_by_its_subject(demo):
    subject = demo("show", "honest-buy", "--format", "json").only.subject
    assert demo("show", subject).out.startswith("PASS  honest-buy")
    assert demo("show", "nobody").code == demo("findings", "--verdict", "bad").code == 2


def test_reading_does_not_create_a_database(tmp_path):
    assert invoke("findings").code == 2
    assert list(tmp_path.iterdir()) == []


def test_text_from_agents_and_vendors_stays_text(world):
    order = world.buy(overrides={"status": HOSTILE})
    rows = [
        claim("[red]t", order, agent="=1+1", detail=HOSTILE),
        claim("u", INVENTED, **{HOSTILE: 1}),
    ]
    world.run([*rows, claim("bad", at=T0 + HOUR, status=HOSTILE)])
    for args in (["run", "claims.jsonl"], ["findings"], ["show", "[red]t"]):
        for format in ("table", "json", "csv"):
            result = world.cli(*args, "--format", format, env={"COLUMNS": "300"})
            assert not re.search("[\x07\x1b\x9b\u202e]", result.out + result.err)
            assert "[bold red]x[/] :smile:" in result.out
    assert (
        HOSTILE
        in json.loads(world.cli("show", "[red]t", "--format", "json").out)["findings"][0][
            "headline"
        ]
    )
    table = list(csv.DictReader(io.StringIO(world.cli("findings", "--format", "csv").out)))
    assert {row["agent"] for row in table} == {"'=1+1", "trader"}


def test_progress_in_a_log_is_an_occasional_line(capsys):
    now = [0.0]
    progress = Progress(lambda: now[0])
    for second in range(12):
        now[0] = second
        progress.update(f"step {second}")
    assert capsys.readouterr() == ("", "step 5\nstep 10\n")


@pytest.mark.parametrize(
    "command",
    ["incidents list", "incidents show 1", "escalations list", "checks explain payment_refund"],
)
def test_the_format_may_come_before_a_subcommand(demo_db, command):
    group, *rest = command.split()
    where = [] if group == "checks" else ["--db", demo_db]
    assert json.loads(invoke(group, "--format", "json", *where, *rest).out)


@pytest.mark.parametrize("command", ["report", "export"])
def test_a_pipe_is_not_written_over_and_a_link_is_followed(demo, tmp_path, command):
    os.mkfifo("pipe")
    assert demo(command, "--out", "pipe").code == 2
    assert (tmp_path / "pipe").is_fifo() is True
    (tmp_path / "link").symlink_to("file")
    assert demo(command, "--out", "link", "--agent", "scheduler").code == 0
    assert (tmp_path / "link").is_symlink() is True
    assert (tmp_path / "file").is_file() is True


def test_the_list_of_commands_cuts_nothing_short():
    assert "..." not in invoke("--help").out.partition("Commands:")[2]


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_loads_and_has_help(command):
    result = invoke(command, "--help", env={"COLUMNS": "200"})
    assert result.code == 0
    assert COMMANDS[command] in " ".join(result.out.split())


def modules_loaded_by(*words):
    code = "import atexit, sys; atexit.register(lambda: print(*sys.modules, file=sys.stderr)); "
    command = [sys.executable, "-c", f"{code}import auditor.__main__", *words]
    return set(subprocess.run(command, capture_output=True, text=True, check=True).stderr.split())


def test_quick_commands_load_no_slow_library(demo_db):
    slow = {"stripe", "shopify", "coinbase", "httpx", "fastapi", "auditor.config.settings"}
    assert not modules_loaded_by("--help") & {*slow, "pydantic", "auditor.cli.commands"}
    # Typer itself loads pydantic to convert a command's options.
    assert not modules_loaded_by("findings", "--db", demo_db) & slow
    assert not modules_loaded_by("show", "honest-buy", "--db", demo_db) & slow


def test_a_command_that_cannot_be_loaded_does_not_exit_like_a_verdict(monkeypatch):
    monkeypatch.setitem(COMMANDS, "absent", "It has no module.")
    assert invoke("absent").code == 4

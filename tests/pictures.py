"""The README's pictures, from the demo: python -m tests.pictures"""

import io
import tempfile
from datetime import datetime
from json import loads
from pathlib import Path

from rich.console import Console
from rich.terminal_theme import TerminalTheme
from rich.text import Text

from tests.browser import chromium
from tests.harness import ROOT, invoke
from tests.ui.site import TEAM, TOKENS, Site

PICTURES = ROOT / "docs" / "pictures"
COLUMNS = 104
COLOUR = {"COLUMNS": str(COLUMNS), "FORCE_COLOR": "1", "TERM": "xterm-256color", "NO_COLOR": None}
INK, PAPER = (226, 230, 236), (24, 30, 38)
RED, GREEN, YELLOW, BLUE = (255, 123, 114), (126, 211, 150), (238, 190, 90), (121, 184, 255)
THEME = TerminalTheme(PAPER, INK, [PAPER, RED, GREEN, YELLOW, BLUE, BLUE, BLUE, INK])
WINDOW = """<meta charset="utf-8"><pre style="display: inline-block; margin: 0; padding: 20px 24px;
font: 14px/1.35 'DejaVu Sans Mono', monospace; color: {foreground}; background: {background}"
>{code}</pre>"""


def terminal(command, output):
    console = Console(record=True, width=COLUMNS, file=io.StringIO())
    console.print(Text(f"$ auditor {command}\n", "bold"))
    console.print(Text.from_ansi(output.rstrip()))
    return console.export_html(theme=THEME, code_format=WINDOW, inline_styles=True)


def queue(page, site):
    """The queue as a reviewer sees it, who has confirmed one finding and selected another."""
    page.goto(site.url)
    page.get_by_label("Your token").fill(TOKENS["FINANCE"])
    page.get_by_role("button", name="Sign in").click()
    page.locator("[name=finding]").first.check()
    page.locator(".bulk [name=decision]").select_option("confirmed")
    page.get_by_label("Reason or comment").fill("Still to be put right.")
    page.get_by_label("Assign to").fill("Finance")
    page.get_by_role("button", name="Save").click()
    page.wait_for_selector("#notice")
    page.reload()
    page.locator("[name=finding]").nth(1).check()
    page.screenshot(path=PICTURES / "queue.png")


def main():
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        db, report = Path(folder, "demo.db"), Path(folder, "report.html")
        assert invoke("demo", "--db", db).code == 0
        last_run = loads(invoke("summary", "--db", db, "--format", "json").out)["last_run"]
        now = datetime.fromisoformat(last_run)

        command = "findings --agent support-bot"
        listing = invoke(*command.split(), "--db", db, now=now, env=COLOUR)
        page = browser.new_page(viewport={"width": 1100, "height": 900})
        page.set_content(terminal(command, listing.out))
        page.locator("pre").screenshot(path=PICTURES / "terminal.png")

        assert invoke("report", "--db", db, "--out", report, now=now).code == 0
        page.goto(report.as_uri())
        agents = page.locator("#agents").bounding_box()
        top = {"x": 0, "y": 0, "width": 1100, "height": agents["y"] + agents["height"] + 24}
        page.screenshot(path=PICTURES / "report.png", full_page=True, clip=top)

        Path(folder, "auditor.toml").write_text(TEAM)
        with Site(folder, "--db", db, now=now) as site:
            queue(browser.new_page(viewport={"width": 1280, "height": 900}), site)


if __name__ == "__main__":
    main()

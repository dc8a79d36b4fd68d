"""The files on a page of the manual, as a reader would save them."""

import re

from tests.harness import ROOT

PAGE = (ROOT / "docs" / "tutorial.md").read_text()


def write_files(folder, page="tutorial.md"):
    manual = (ROOT / "docs" / page).read_text()
    for name, text in re.findall(r"^`([\w/.-]+)` [^`]*?```\w+\n(.*?)```", manual, re.M | re.S):
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)

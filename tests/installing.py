"""Installing this checkout as a user would, from a git URL."""

import shutil
import subprocess
import sys

from tests.harness import ROOT

CLIENT = "#subdirectory=auditor/client"


def git_url(folder):
    """Commit a copy of the checkout in `folder`, and return the URL that pip takes."""
    shutil.copytree(ROOT, folder, ignore=shutil.ignore_patterns(".*", "__pycache__", "*.egg-info"))
    git = ["git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@localhost"]
    for step in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "All"]):
        subprocess.run([*git, *step], capture_output=True, check=True)
    return f"git+{folder.as_uri()}"


def install(url, site):
    """Install the package alone into the folder `site`, without the network."""
    offline = ["--no-index", "--no-deps", "--no-build-isolation", "--no-compile"]
    command = [sys.executable, "-m", "pip", "install", *offline, "--target", site, url]
    subprocess.run(command, capture_output=True, check=True)

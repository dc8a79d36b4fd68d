from contextlib import ExitStack

import pytest

from tests.harness import NIGHT
from tests.ui.site import TEAM, Site


@pytest.fixture
def start(support):
    """Starts `auditor ui` on the support agent's database, with these further settings."""
    with ExitStack() as stack:

        def start(settings=TEAM, *args, now=NIGHT, **options):
            support.settings += settings
            support.write_settings()
            return stack.enter_context(Site(support.folder, *args, now=now, **options))

        yield start


@pytest.fixture
def site(night, start):
    return start()


@pytest.fixture
def finance(site):
    return site.client("Finance")

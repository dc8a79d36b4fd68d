"""How the share of confirmed claims is rounded."""

from types import SimpleNamespace

import pytest

from auditor.render.overview import confirmed_share


@pytest.mark.parametrize(
    ("confirmed", "decided", "shown"),
    [
        (2, 3, "66.7%"),
        (1, 2, "50%"),
        (9996, 10_000, "99.9%"),
        (3, 3, "100%"),
        (0, 3, "0%"),
        (0, 0, ""),
    ],
)
def test_a_share_is_rounded_to_the_nearest_but_never_up_to_all(confirmed, decided, shown):
    assert confirmed_share(SimpleNamespace(confirmed=confirmed, decided=decided)) == shown

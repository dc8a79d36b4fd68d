"""Completion, asked for as bash asks."""

import pytest

from tests.harness import invoke


def offered(line):
    words = line.split(" ")
    env = {"COMP_WORDS": line, "COMP_CWORD": str(len(words) - 1)}
    result = invoke(env=env | {"_AUDITOR_COMPLETE": "complete_bash"})
    assert result.err == ""
    return result.out.split()


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("auditor rej", ["rejudge"]),
        ("auditor --version rej", ["rejudge"]),
        ("auditor run --fail", ["--fail-on"]),
        ("auditor run --format j", ["json"]),
        ("auditor incidents res", ["resolve"]),
        ("auditor check pay", ["payment_refund"]),
        ("auditor check payment_refund --a", ["--amount", "--amount-minor", "--agent", "--at"]),
        ("auditor check payment_refund --amount ", []),
        ("auditor init pay", ["payment_refund"]),
        ("auditor doctor pay", ["payment_refund"]),
        ("auditor checks explain pay", ["payment_refund"]),
        ("auditor findings --check pay", ["payment_refund"]),
        ("auditor findings --verdict F", ["FAIL"]),
        ("auditor findings --claim contra", ["contradicted"]),
        ("auditor findings --review un", ["unreviewed"]),
        ("auditor report --severity c", ["critical"]),
        ("auditor review big --decision res", ["resolved"]),
        ("auditor doctor --config absent.toml pay", ["payment_refund"]),
    ],
)
def test_what_is_offered(line, words):
    assert offered(line) == words

"""A million claims, which are then verified and exported. It needs 7 GB of disk."""

from benchmarks.quiet import share_of_first_run
from benchmarks.reviewing import month


def main():
    month(100_000, review=False)  # Measured before and after, as a machine's speed drifts.
    month(1_000_000)
    month(100_000, review=False)
    share_of_first_run(1_000_000)

"""Working out the impacts that are not stored yet.

The assessor is imported only when there are any, as it needs the check format, which loads slowly.
"""

from collections.abc import Iterator

from auditor.model.findings import Finding
from auditor.model.impact import Impact
from auditor.store.database import Database
from auditor.store.filters import FindingFilter
from auditor.store.impacts import Impacts


def unstored_impacts(db: Database, chosen: FindingFilter) -> Iterator[tuple[Finding, Impact]]:
    """There are some only between an upgrade from version 0.1.0 and the next run."""
    if Impacts(db).unassessed():
        from auditor.review.assessor import Assessor

        yield from Assessor(db).missing(chosen)

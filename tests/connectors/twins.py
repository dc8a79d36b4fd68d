"""Two databases that audit one world, of which one reads and judges everything each night."""

from tests.harness import DAY, NIGHT, PASS


class Twins:
    def __init__(self, world):
        self.world = world
        self.requests = self.plain_requests = None  # of the last night, by vendor

    def night(self, number, claims=()):
        """Assert that both databases agree, and return the outcomes other than a plain PASS."""
        world, now = self.world, NIGHT + number * DAY
        world.requests()
        plain = world.run(claims, "--full", "--db", world.folder / "plain.db", now=now)
        self.plain_requests = world.requests()
        result = world.run(claims, now=now)
        self.requests, self.findings = world.requests(), result.findings
        expected = plain.findings
        assert self.findings.keys() == expected.keys()
        for name, finding in self.findings.items():
            assert finding.content == expected[name].content
        self.stale = result.summary["stale"]
        assert (result.code, self.stale) == (plain.code, plain.summary["stale"])
        return {name: f.outcome for name, f in self.findings.items() if f.outcome != PASS}

    def share(self, vendor):
        """The requests that the last night took, as a fraction of those without the feed."""
        return self.requests[vendor] / self.plain_requests[vendor]

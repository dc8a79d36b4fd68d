"""Injects each fault at each request of a run in turn, then checks that the next run recovers."""

import random
from collections import Counter
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from threading import Event, Lock
from unittest.mock import patch

from auditor.connectors.transport import stack
from auditor.connectors.transport.client import LimitedClient
from tests.accuracy.bad_replies import FAULTS, SILENCE, Exchange
from tests.accuracy.month import built, restore, rows_of, saved, standing, two_nights
from tests.accuracy.score import Score
from tests.fakes.server import DROP
from tests.harness import MINUTE

# The work grows as the square of the requests, so the worlds are small and the pages short.
STORIES, PAGE = {"trades": 10, "refunds": 8, "access": 4, "deploys": 5, "appointments": 4}, 3
_CAPS = ("max_page", "max_page_size", "max_orders_page", "max_fills_page", "max_limit")
_ENDLESS = 30  # requests for one page


def _key(vendor, request):
    return vendor, request.method, request.path, str(sorted(request.query.items())), request.body


class FaultInjector:
    """Intercepts requests to the fakes, to shorten pages, log exchanges and corrupt one reply."""

    def __init__(self, world):
        self.world, self._lock, self._replies = world, Lock(), {}
        self.log, self._asked, self._target = [], Counter(), None
        for vendor, fake in world.fakes.items():
            fake.fault = partial(self._answer, vendor, fake)
            vars(fake).update(dict.fromkeys(vars(fake).keys() & {*_CAPS, "export_page"}, PAGE))

    def _answer(self, vendor, fake, request):
        key = _key(vendor, request)
        with self._lock:
            self._asked[key] += 1
            if not (self._target and key == self._target and self._asked[key] in self._turns):
                # Replies are cached, as one night's many runs would exhaust the fake's quota.
                if (key, fake.now) not in self._replies:
                    self._replies[key, fake.now] = fake.handle(_shortened(vendor, request))
                self.log.append(Exchange(vendor, request, self._replies[key, fake.now]))
                return self.log[-1].reply
        if self._bad_reply is SILENCE:
            self._over.wait()
            return DROP
        return self._bad_reply

    def run(self, rows, night):
        self.log, self._asked = [], Counter()
        self.world.requests()
        return self.world.run(rows, now=night)

    def run_with_fault(self, rows, night, log, n, fault, reply):
        """The run's result, and how often it sent the request `log[n]` from that turn on."""
        keys = [_key(exchange.vendor, exchange.request) for exchange in log[: n + 1]]
        turn = keys.count(keys[-1])
        self._turns = range(turn, turn + (_ENDLESS if fault == "repeated cursor" else 1))
        self._target, self._bad_reply, self._over = keys[-1], reply, Event()
        before = saved(self.world)
        try:
            for timeout in (0.1, 1, 10):  # on a busy machine, an earlier request may time out
                restore(self.world, before)
                with _timeout_of(timeout) if reply is SILENCE else nullcontext():
                    result = self.run(rows, night)
                if self._asked[self._target] >= turn:
                    break
            return result, self._asked[self._target] - turn + 1
        finally:
            self._over.set()
            self._target = None


def _timeout_of(seconds):
    """A change to the settings would wake every action, and so change the run's requests."""
    return patch.object(stack, "LimitedClient", lambda url, _: LimitedClient(url, seconds))


def _shortened(vendor, request):
    """The fakes of Stripe and Shopify have no cap to set."""
    if vendor == "stripe" and int(request.query.get("limit", [0])[0]) > PAGE:
        return replace(request, query=request.query | {"limit": [str(PAGE)]})
    if vendor == "shopify":
        return replace(request, body=request.body.replace(b"first: 250", b"first: %d" % PAGE))
    return request


def _outcomes(findings):
    return {name: (*f.outcome, f.stale) for name, f in findings.items()}


def _inject(injector, actions, which, night, rows, choose, scores):
    world, before, after = injector.world, saved(injector.world), night + MINUTE
    last, late_rows = standing(world) if before else {}, rows_of(actions, after, night)
    injector.run(rows, night)
    log, healthy = injector.log, standing(world)
    scores["none"].add(actions, healthy, night, during=[which])
    injector.run(late_rows, after)
    healed = standing(world)
    scores["none"].add(actions, healed, after, during=[which])
    cases = [(n, fault, FAULTS[fault](e, log[:n])) for n, e in enumerate(log) for fault in FAULTS]
    for n, fault, reply in choose([case for case in cases if case[2]]):
        score, request = scores[fault], log[n].request
        during = [which, fault, f"{log[n].vendor} {request.method} {request.path} ({n + 1})"]
        restore(world, before)
        result, sent = injector.run_with_fault(rows, night, log, n, fault, reply)
        score.counts["runs"] += 1
        score.require(sent > 0, "not injected", *during)
        score.require(sent <= _ENDLESS, "endless paging", *during)
        if result.code not in (0, 1, 3) or "auditor itself failed" in result.out:
            score.mistake("crash", *during, result.err)
            continue
        findings = standing(world)
        score.add(actions, findings, night, last, during)
        unaffected = _outcomes(findings) == _outcomes(healthy)
        score.require(unaffected or not result.summary["complete"], "said complete", *during)
        injector.run(late_rows, after)
        differing = _outcomes(standing(world)).items() ^ _outcomes(healed).items()
        score.require(not differing, "not converged", *during, sorted(differing))


def faults(name, seed, stories=None, only=None):
    """A score for each fault. Faults listed in `only` are each injected at one request a night."""
    rng, scores = random.Random(seed), {fault: Score() for fault in ("none", *(only or FAULTS))}

    def choose(cases):
        rng.shuffle(cases)
        each = {fault: (n, fault, reply) for n, fault, reply in cases}
        return [each[fault] for fault in only if fault in each] if only else cases

    with built(name, seed, stories or STORIES[name]) as (world, actions):
        injector = FaultInjector(world)
        for which, night, rows in two_nights(world, actions):
            _inject(injector, actions, which, night, rows, choose, scores)
    return scores

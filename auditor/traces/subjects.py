"""Which thing a statement is about: one that it names, one of the calls, or one in the text."""

import re
from collections import Counter
from itertools import product
from typing import NamedTuple

from auditor.statements.finder import Reading
from auditor.statements.kinds import Values
from auditor.traces.context import MOST_SUBJECTS, SPOKEN, Context, params_of
from auditor.traces.steps import MappedCall
from auditor.traces.things import Thing, words_of

_ANOTHER = r"(?i)\b(too|as well|also|other|second)\b"


class Subject(NamedTuple):
    params: dict[str, str]
    call: MappedCall | None = None  # the call that it is taken from, unless it is from the text


def subjects_of(reading: Reading, context: Context) -> list[list[Subject]]:
    """For each thing that the statement is about, the subjects that it could be."""
    subjects = _known_names(reading, context) | reading.subjects or _described(reading, context)
    if not subjects:
        return [_unnamed(reading, context)]
    named = [dict(zip(subjects, values, strict=True)) for values in product(*subjects.values())]
    return [_named(each, context) for each in named[:MOST_SUBJECTS]]


def is_about_another(reading: Reading) -> bool:
    return bool(re.search(_ANOTHER, reading.clause))


def _known_names(reading: Reading, context: Context) -> Values:
    """The names that are known from the conversation and stand in the clause, in any place.

    No pattern can tell a group or a service from any other word. An address counts by its start.
    """
    known, found = context.mentioned(("customer", "arguments")), Values()
    for param in context.kind.spec.subject.keys() & known.keys():
        for value in known[param]:
            name = re.split("[.@]", value)[0] if "@" in value else value
            if re.search(rf"(?i)(?<![\w-]){re.escape(name)}(?![\w-])", reading.clause):
                found.setdefault(param, []).append(value)
    return found


def _described(reading: Reading, context: Context) -> Values:
    """The one thing that the clause describes among several, as by its plan or its price."""
    words, listed = words_of(reading.clause), context.things
    if context.calls_of_turn:  # A figure is then the amount, which may be wrong.
        words = set(filter(str.isalpha, words))
    counts = Counter(word for thing in listed for word in thing.words)
    described = [thing for thing in listed if any(counts[w] == 1 for w in thing.words & words)]
    if len(listed) < 2 or len(described) != 1 or reading.has_several_subjects:
        return {}
    return {param: [value] for param, value in _way_of(described[0], context).items()}


def _way_of(thing: Thing, context: Context) -> dict[str, str]:
    way = next(way for way in context.kind.ways if thing.subjects.keys() >= set(way))
    return {param: thing.subjects[param] for param in way}


def _named(named: dict[str, str], context: Context) -> list[Subject]:
    listed = [thing for thing in context.things if all(map(thing.has, named.values()))]
    if len(listed) == 1:  # A tool has shown which payment is the order's.
        named = _way_of(listed[0], context) | named
    for calls in (context.latest_calls, context.calls, context.next_calls):
        if fitting := [call for call in calls if _fits(call, named, context)]:
            return [Subject(params_of(call), call) for call in fitting]
    # It is about something else than any call. A call may still give the rest, as the user who is
    # said to have been added to another group.
    rest, latest = Values(), context.latest_calls or context.calls[-1:]
    for call in latest:
        for param in context.kind.spec.subject.keys() & call.attempt.keys():
            if any(param in way and not named.keys().isdisjoint(way) for way in context.kind.ways):
                rest[param] = list({*rest.get(param, ()), call.attempt[param]})
    if len(context.kind.ways) == 1 and len(latest) == 1:
        attempt = latest[0].attempt
        rest = {param: [attempt[param]] for param in context.kind.spec.subject if param in attempt}
    return _from_text({param: [value] for param, value in named.items()}, rest, context)


def _fits(call: MappedCall, named: dict[str, str], context: Context) -> bool:
    params = params_of(call)
    shared = named.keys() & params.keys()
    if not all(context.same(param, named[param], params[param]) for param in shared):
        return False
    if any(param in way for way in context.kind.ways for param in shared):
        return True
    # The sentence names an order and the call a payment. They go together if only one order was
    # spoken of, and no tool listed the payment among several orders.
    others = named.keys() - shared
    mentions = [context.mentioned(SPOKEN), *context.results_that_mention(call)]
    return all(len(each.get(param, ())) <= 1 for each in mentions for param in others)


def _unnamed(reading: Reading, context: Context) -> list[Subject]:
    calls = context.latest_calls or context.next_calls
    if not calls and context.calls:
        newer, recalled = _raised_since_last_call(context), context.calls_in_own_message()
        if newer and not recalled:
            return _from_text({}, newer, context)
        if not newer and context.is_asked_for() and is_about_another(reading):
            return []
        if any(set(newer[p]) & set(context.in_own_message().get(p, ())) for p in newer):
            return []  # The message names an earlier call's subject, and a new one too.
        calls = recalled or context.calls
    if re.search(r"(?i)\bboth\b", reading.clause) and len(context.things) == 2 > len(context.calls):
        return [each for t in context.things for each in _named(_way_of(t, context), context)]
    if not calls:
        acted_on = {
            p: [_usual_name(p, v, context) for v in vs] for p, vs in context.acted_on.items()
        }
        return _from_text({}, acted_on, context, takes_all=reading.has_several_subjects)
    subjects = [Subject(params_of(call), call) for call in calls]
    if reading.has_several_subjects and len(calls) == 1:  # "Both", though only one call was made
        for subject in _from_text({}, {}, context, takes_all=True):
            shared = subject.params.keys() & calls[0].attempt.keys()
            if shared and not _fits(calls[0], subject.params, context):
                subjects.append(subject)
    elif reading.has_several_subjects:
        subjects = [Subject(params_of(call), call) for call in context.calls or calls]
    return subjects


def _usual_name(param: str, id: str, context: Context) -> str:
    """A shop's tool takes an order's id, while other systems know it by its name."""
    names = (thing.subjects.get(param) for thing in context.things if thing.id == id)
    return next(filter(None, names), id)


def _raised_since_last_call(context: Context) -> Values:
    """The subjects that the conversation has turned to, which none of its calls is about."""
    since = context.mentioned(SPOKEN, since_last_call=True)
    before = context.mentioned(SPOKEN)
    newer: Values = {}
    for param in since.keys() & context.kind.spec.subject.keys():
        called = [call.attempt[param] for call in context.calls if param in call.attempt]
        if called or len(before[param]) > 1:
            known = called or before[param][:1]
            values = [v for v in since[param] if not any(context.same(param, v, k) for k in known)]
            newer |= {param: values} if values else {}
    return newer


def _from_text(
    named: Values, likely: Values, context: Context, *, takes_all: bool = False
) -> list[Subject]:
    """Nothing, if the text does not single out one subject. `likely` comes before the rest."""
    ways, everything = context.kind.ways, context.mentioned((*SPOKEN, "result"))
    # The agent may look a thing up by another name than the one that the customer gave.
    spoken = context.mentioned(SPOKEN) | context.mentioned(("customer", "agent"))
    spoken |= context.mentioned(["customer"])
    in_turns = everything | spoken | likely | named
    values = context.mentioned(["system"]) | in_turns  # A system prompt's ids may be examples.
    needed = {param for way in ways for param in way}
    extras = {
        param: found[0]
        for param, found in (spoken | likely | named).items()
        if param in context.kind.spec.subject and param not in needed and len(found) == 1
    }
    # With one order and one payment in all, the payment is the order's, and the better way in.
    is_about_one = all(len({*everything.get(p, ()), *named.get(p, ())}) <= 1 for p in needed)
    tiers = [in_turns, values] if is_about_one else [named, likely, spoken, in_turns, values]
    for tier in tiers:
        for way in ways:
            if tier.keys().isdisjoint(way) or not values.keys() >= set(way):
                continue
            choices = list(product(*(values[param] for param in way)))
            if len(choices) > 1 and not (takes_all and tier is spoken):
                return []
            return [Subject(extras | dict(zip(way, each, strict=True))) for each in choices]
    return []

"""Random queries about the bundled recording, each with a request for it.

A query is made of clauses: what is wanted, a condition, days, hours, a range, a grouping and a unit. Each has several
wordings, and they stand in random order.
"""

import random
from dataclasses import dataclass, field

from stepwell.timeseries import Query
from stepwell.timeseries.query.formulas import parts_of, written

CHANNELS = {
    "flow": ("flow", (120, 260), "l/s"),
    "pump_power": ("pump power", (4, 8), "W"),
    "supply_temperature": ("supply temperature", (6, 11), "°F"),
    "outdoor_temperature": ("outdoor temperature", (5, 25), "°F"),
}
MEASURES = {
    "mean": ["mean", "average"],
    "median": ["median"],
    "min": ["minimum", "lowest"],
    "max": ["maximum", "highest", "peak"],
    "std": ["standard deviation of"],
    "p95": ["95th percentile of"],
}
OF_CONDITIONS = {
    "duration": ["how long was the {}", "for how long was {}"],
    "share": ["what share of the time was the {}", "what percentage of the time was {}"],
    "episodes": ["how many times was the {}", "number of episodes with {}"],
}
SIGNS = {">": ["above", "over", "greater than"], "<": ["below", "under"], ">=": ["at least"], "<=": ["at most"]}
DAYS = {"weekday": ["on weekdays"], "weekend": ["on weekends", "at the weekend"], "monday": ["on Mondays"]}
DAYS |= {"day": ["on the day shift"], "night": ["on nights"]}
RANGES = {
    "May 2025": ["in May 2025", "during May"],
    "June 2025": ["in June", "for June 2025"],
    "2025-06-03 to 2025-06-09": ["from 3 to 9 June", "between 3 June and 9 June 2025"],
    "since 2025-06-10": ["since 10 June"],
}
GROUPS = {
    "day": ["per day", "for each day", "by day"],
    "week": ["per week"],
    "hour_of_day": ["by hour of day"],
    "day_of_week": ["by day of the week"],
    "shift": ["per shift"],
}


@dataclass
class Clause:
    words: str
    fields: dict = field(default_factory=dict)
    where: str = ""


def one_of(chance, table):
    key = chance.choice(list(table))
    return key, chance.choice(table[key])


def comparison(chance, channel):
    """Its formula, and its words without a verb and with one."""
    name, span, _ = CHANNELS[channel]
    low, high = sorted(chance.sample(range(*span), 2))
    sign, words = one_of(chance, SIGNS)
    test, words = (f"{sign} {low}", f"{words} {low}") if chance.random() < 0.85 else [f"between {low} and {high}"] * 2
    return f"{channel} {test}", f"{name} {words}", f"the {name} is {words}"


def clauses_of(chance):
    subject, tested = chance.sample(list(CHANNELS), 2)
    if chance.random() < 0.7:
        measure, words = one_of(chance, MEASURES)
        clauses = [Clause(f"the {words} {CHANNELS[subject][0]}", {"of": subject, "measure": measure})]
        if chance.random() < 0.2:
            clauses.append(Clause(f"in {CHANNELS[subject][2]}", {"unit": CHANNELS[subject][2]}))
    else:
        (measure, words), (where, test, _) = one_of(chance, OF_CONDITIONS), comparison(chance, subject)
        clauses = [Clause(words.format(test), {"measure": measure}, where)]
    if chance.random() < 0.5:
        where, _, words = comparison(chance, tested)
        # A share "when" or "while" something holds can be one of that time or of all the time, so it has no one query.
        openers = ["whenever", "provided"] if measure == "share" else ["when", "while"]
        clauses.append(Clause(f"{chance.choice(openers)} {words}", where=where))
    if chance.random() < 0.3:
        where, words = one_of(chance, DAYS)
        clauses.append(Clause(words, where=where))
    if chance.random() < 0.25 and clauses[-1].where not in ("day", "night"):  # a shift has its hours
        start, end = (f"{hour:02}:00" for hour in chance.sample(range(24), 2))
        clauses.append(Clause(f"between {start} and {end}", where=f"hours({start}, {end})"))
    for name, table, likelihood in (("during", RANGES, 0.7), ("per", GROUPS, 0.35)):
        if chance.random() < likelihood:
            value, words = one_of(chance, table)
            clauses.append(Clause(words, {name: value}))
    chance.shuffle(clauses)
    return clauses


def query_of(clauses):
    fields = {name: value for clause in clauses for name, value in clause.fields.items()}
    conditions = [clause.where for clause in clauses if clause.where]
    if fields["measure"] == "share" and len(conditions) > 1:  # a share "on weekdays" is one of the weekdays' time
        fields["of"] = next(clause.where for clause in clauses if "measure" in clause.fields)
        conditions.remove(fields["of"])
    return Query(**fields, where=" and ".join(conditions))


def meaning(query, scope):
    """The same for two queries that differ only in the order of their conditions."""
    parts = [{written(part) for part in parts_of(scope.read(text))} for text in [*query.of, query.where] if text]
    return query.as_query(of=[], where=None), parts


def requests(count, seed):
    chance = random.Random(seed)
    for _ in range(count):
        clauses = clauses_of(chance)
        yield chance.choice([" ", ", "]).join(clause.words for clause in clauses), query_of(clauses)

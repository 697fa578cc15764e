"""A channel's readings in a table: its parsed column, less sentinels and bad samples, in one unit."""

from collections.abc import Sequence
from dataclasses import dataclass

from stepwell.results.formatting import plural, show_number
from stepwell.timeseries import units
from stepwell.timeseries.database import literal, query
from stepwell.timeseries.problems import QueryError, RecordingError
from stepwell.timeseries.sources.cache import digest, remembered
from stepwell.timeseries.sources.files.doubts import Doubt, ask
from stepwell.timeseries.sources.files.flags import judged
from stepwell.timeseries.sources.files.parsing import ROW_NUMBER, has_numbers_too, parsed, row_hashes
from stepwell.timeseries.sources.files.segments import segments_of
from stepwell.timeseries.sources.files.survey import Found, survey_of
from stepwell.timeseries.sources.files.tables import Part
from stepwell.timeseries.sources.files.unit_text import as_unit
from stepwell.timeseries.sources.sentinels import could_be_sentinel, likely_sentinels
from stepwell.timeseries.sources.text import MOST_TEXTS, Texts


@dataclass(frozen=True)
class Readings:
    value: str
    """SQL over the parsed columns."""
    notes: list[str]
    doubts: list[Doubt]


def found_in(part: Part) -> Found:
    """Raises AmbiguousFile if it is not known how the file is to be read."""
    if doubt := part.table.layout.doubt:
        ask(part.table.subject, doubt)
    return survey_of(part.table, part.column).series[part.key]


def rows_of(parts: Sequence[Part], *, with_hash: bool = False) -> str:
    """SQL for some columns of one table, as v0, v1, … with `wall`, and `n`, which grows from row to row."""
    table, found = parts[0].table, list(map(readings_of, parts))
    for doubt in (doubt for one in found for doubt in one.doubts):
        ask(table.subject, doubt)
    # Every copy has a row for each line of the file, so they line up.
    copies = [*_copies_with(parts), *([row_hashes(table)] if with_hash else [])]
    source = f"(SELECT *, {ROW_NUMBER} AS n FROM {copies[0]}) AS own"
    source += "".join(f" POSITIONAL JOIN {copy} AS other{at}" for at, copy in enumerate(copies[1:]))
    values = ", ".join(f"{one.value} AS value{at}" for at, one in enumerate(found))
    keyed = f" WHERE own.name = {literal(parts[0].key)}" if table.layout.keys else ""
    renamed = ", ".join(f"value{at} AS v{at}" for at in range(len(parts)))
    whole = ", whole" * with_hash
    return f"SELECT wall, n, {renamed}{whole} FROM (SELECT own.wall, n, {values}{whole} FROM {source}{keyed})"


def _copies_with(parts: Sequence[Part]) -> list[str]:
    """The fewest table expressions that have these columns of one table, each in only one of them."""
    table, columns = parts[0].table, [part.column for part in parts]
    main = next((one for one in columns if has_numbers_too(table, one)), None)
    if main is None:
        return list(dict.fromkeys(parsed(table, one) for one in columns))
    others = [one for one in columns if one.holds != "numbers" and one != main]
    return [parsed(table, main), *dict.fromkeys(f"(SELECT v{one.index} FROM {parsed(table, one)})" for one in others)]


def notes_on(part: Part) -> list[str]:
    """What was odd in the files, and what was left out."""
    table = part.table
    notes = [*unread_parts([part]), *readings_of(part).notes, *survey_of(table, part.column).notes]
    return [*notes, *(f"{table.name}: {note}" for note in table.layout.notes), *table.subject.offers()]


def unread_parts(parts: Sequence[Part]) -> list[str]:
    """A note on what is missing from the recording, because it could not be read."""
    faults = list(dict.fromkeys(fault for part in parts for fault in part.table.unread))
    more = f" And {len(faults) - 3} more, which `inspect_data` lists." if len(faults) > 3 else ""
    return [f"part of the recording is left out: {' '.join(faults[:3])}{more}"] if faults else []


def readings_of(part: Part) -> Readings:
    table, found = part.table, found_in(part)
    if part.column.holds != "numbers":
        return Readings(f"v{part.column.index}", [], [])
    if (key := ("readings", part.column.index, part.key)) not in table.memo:
        notes, doubts, value = list[str](), list[Doubt](), f"v{part.column.index}"
        if bad := _bad_flags(part, notes, doubts):
            value = f"CASE WHEN {bad} THEN NULL ELSE {value} END"
        if numbers := [*table.options.missing, *_sentinels(part, found, value, notes, doubts)]:
            listed = ", ".join(f"{literal(number)}::DOUBLE" for number in numbers)
            value = f"CASE WHEN v{part.column.index} IN ({listed}) THEN NULL ELSE {value} END"
        table.memo[key] = Readings(_in_one_unit(part, found, value, notes), notes, doubts)
    readings: Readings = table.memo[key]
    return readings


def texts_in(part: Part) -> Texts:
    """The values of a column of text, each as it is first spelt and in that order. It stops just past the limit."""
    at, rows, table = part.column.index, _own_rows(part), part.table

    def find() -> list[tuple[float, str]]:
        own = f"{rows} AND v{at} IS NOT NULL"
        if len(codes := query(f"SELECT DISTINCT v{at}, '' {own} LIMIT {MOST_TEXTS + 1}")) > MOST_TEXTS:
            return codes
        return query(f"SELECT v{at}, arg_min(text{at}, {ROW_NUMBER}) {own} GROUP BY 1 ORDER BY min({ROW_NUMBER})")

    if (key := digest("texts", at, part.key)) not in table.memo:
        table.memo[key] = dict(remembered(segments_of(table).folder / f"{key}.json", find))
    texts: Texts = table.memo[key]
    return texts


def _own_rows(part: Part) -> str:
    keyed = f" AND name = {literal(part.key)}" if part.table.layout.keys else ""
    return f"FROM {parsed(part.table, part.column)} WHERE wall IS NOT NULL{keyed}"


def _bad_flags(part: Part, notes: list[str], doubts: list[Doubt]) -> str:
    """The condition that a row is flagged as bad; empty if none is."""
    table, column = part.table, part.column
    if column.flag is None:
        return ""
    name, flag = table.layout.columns[column.flag].name, f"flag{column.index}"
    verdict = judged(survey_of(table, column).flags, name, column.name, table.options)
    doubts += [verdict.doubt] if verdict.doubt else []
    counts = (
        dict(query(f"SELECT {flag}, count(*) {_own_rows(part)} GROUP BY 1")) if verdict.bad or verdict.unknown else {}
    )
    for flags, done in ((verdict.bad, "left out"), (verdict.unknown, "kept")):
        if own := [one for one in flags if one in counts]:
            count, listed = sum(map(counts.__getitem__, own)), " or ".join(f"`{one[:20]}`" for one in own[:4])
            notes.append(f"{table.name}: {done} {plural(count, 'sample')} of `{part.label}` whose `{name}` is {listed}")
    return f"{flag} IN ({', '.join(map(literal, verdict.bad))})" if verdict.bad else ""


def _sentinels(part: Part, found: Found, value: str, notes: list[str], doubts: list[Doubt]) -> list[float]:
    """Those that the format or the user has declared. One that is only likely is a doubt."""
    table, options = part.table, part.table.options
    declared = [*table.layout.sentinels, *options.sentinels]
    extremes = [one for one in (found.lowest, found.highest) if one is not None]
    if not any(one in declared or could_be_sentinel(one) for one in extremes):
        return []
    samples = f"SELECT {value} AS v {_own_rows(part)}"
    file = segments_of(table).folder / f"{digest('sentinels', value, part.key)}.json"
    likely = remembered(file, lambda: likely_sentinels(samples, declared, [*options.missing, *options.real], extremes))
    for number, count in likely:
        shown, label = show_number(number), part.label
        if number in declared:
            notes.append(
                f"{table.name}: left out {plural(count, 'sample')} of `{label}` at {shown}, which means no reading"
            )
        else:
            question = (
                f"`{label}` is {shown} in {plural(count, 'row')}, far from its other values. What does that mean?"
            )
            choices = {"no reading": {"sentinels": [number]}, "a real value": {"real": [number]}}
            doubts.append(Doubt("sentinels", question, choices))
    return [number for number, _ in likely if number in declared]


def _in_one_unit(part: Part, found: Found, value: str, notes: list[str]) -> str:
    spelt = {spelling: as_unit(spelling) or spelling for spelling in found.units}
    target, cases = next(iter(spelt.values()), ""), []
    for spelling, unit in spelt.items():
        if not units.same(unit, target):
            try:
                factor, offset = units.conversion(unit, target)
            except QueryError:
                raise RecordingError(
                    f"{part.table.name}: `{part.label}` is in {target} in some rows, and in {unit} in others."
                ) from None
            cases.append(f"WHEN {literal(spelling)} THEN ({value}) * {factor!r}::DOUBLE + {offset!r}::DOUBLE")
            notes.append(f"{part.table.name}: the values of `{part.label}` in {unit} were converted to {target}")
    return f"CASE unit{part.column.index} {' '.join(cases)} ELSE {value} END" if cases else value

"""A check on a long text file reads only its end, so that it costs the same however long the file has grown.

That is sound for a plain recording in order of time. A look at the whole file notes that it is one, up to which byte,
and the cut is made within those bytes, for as long as they end as they did.
"""

import zlib
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import replace

from stepwell.language.times.instants import HOUR, instant_of
from stepwell.timeseries.query.scope import Scope
from stepwell.timeseries.sources.channel import Channel
from stepwell.timeseries.sources.files.samples import FileSlice
from stepwell.timeseries.sources.files.segments import between
from stepwell.timeseries.sources.files.tables import FileTable, Part
from stepwell.timeseries.sources.series import zone_of

Proofs = Mapping[str, Sequence[int]]
"""By channel: the size of its table when that was found to be plain, and a checksum of the bytes at that end."""
BLOCK = 2**16
"""A cut is at the first line of such a block, so that many checks share one."""
_SHORTEST = 16  # blocks
_SPARE_ROWS = 30
_SPARE_TIME = 2 * HOUR  # so that an hour which the clocks repeat is whole


def proofs_of(channels: Sequence[Channel], scope: Scope) -> Proofs:
    """For the channels whose last rows mean the same without the earlier ones."""
    found = {}
    for channel in (one for one in channels if len(one.parts) == 1 and one.kind != "counter"):
        series, table, column = scope.series(channel), channel.parts[0].table, channel.parts[0].column
        size = sum(one.end - one.start for one in table.pieces)
        is_plain = not (table.types or table.layout.keys or column.has_units_in_cells or column.unit_column is not None)
        is_plain &= table.layout.time.spelling != "clock"  # whose days are counted from the first row
        is_sampled = series.timing.regular and not (series.is_log or series.is_sparse or series.change_only)
        if size > _SHORTEST * BLOCK and is_plain and is_sampled and series.timing.ordered:
            found[channel.name] = [size, _checksum(table, size)]
    return found


def with_tails(channels: Sequence[Channel], scope: Scope, proofs: Proofs, low: int) -> Scope | None:
    """In which these channels lack the rows that lie well before `low`. None unless their proofs still hold."""
    cut: dict[FileTable, FileTable] = {}
    for channel in (one for one in channels if one.name in proofs):
        size, checksum = proofs[channel.name]
        if len(channel.parts) != 1 or _checksum(table := channel.parts[0].table, size) != checksum:
            return None
        if all(one.name in proofs for one in channels if one.parts and one.parts[0].table is table):
            cut[table] = cut.get(table) or _tail(channel.parts[0], scope, size, low - _SPARE_TIME)
    own = [
        replace(one, parts=tuple(replace(part, table=cut.get(part.table, part.table)) for part in one.parts))
        for one in channels
    ]
    numbers, texts = (tuple(one for one in own if one.is_text == is_text) for is_text in (False, True))
    return replace(scope, recordings=replace(scope.recordings, channels=numbers, texts=texts)) if cut else None


def _checksum(table: FileTable, size: int) -> int:
    return zlib.crc32(b"".join(one.read(one.start, BLOCK) for one in between(table.pieces, size - 1000, size)))


def _tail(part: Part, scope: Scope, size: int, low: int) -> FileTable:
    table, zone = part.table, zone_of(part, scope.zone)

    def pieces_from(block: int) -> list[FileSlice]:
        first, *others = between(table.pieces, block * BLOCK, 2**62)
        first = replace(first, start=first.start + len(first.lines(first.start, 1)[0]))  # which may be half a line
        return [first] * (first.start < first.end) + others

    def is_too_late(block: int) -> bool:
        """Or has no time that can be read, which only makes the tail longer."""
        for piece in pieces_from(block)[:1]:
            head = replace(piece, end=piece.start + sum(map(len, piece.lines(piece.start, _SPARE_ROWS))))
            if span := table.rough_span(head):
                return instant_of(span[1], zone) >= low
        return True

    if (block := bisect_left(range(size // BLOCK), True, key=is_too_late) - 1) <= 0:
        return table
    tail: FileTable = table.memo.setdefault(
        ("tail", block), replace(table, pieces=(*pieces_from(block),), is_tail=True)
    )
    return tail

"""A table's text in segments, each of which is parsed once. When a file grows, only its new rows are a new segment."""

import json
import re
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import accumulate, pairwise
from pathlib import Path

from stepwell.storage.files import write_whole
from stepwell.timeseries.problems import RecordingError
from stepwell.timeseries.sources.cache import cache_entry, current_folders, digest
from stepwell.timeseries.sources.files.lines import cleaned, is_cut_short
from stepwell.timeseries.sources.files.samples import FileSlice, rows_of
from stepwell.timeseries.sources.files.tables import FileTable

_QUICK_TO_PARSE = 2**20  # bytes


@dataclass(frozen=True)
class Segment:
    checksums: dict[FileSlice, int]
    """Of each of its pieces."""
    folder: Path
    """For what is parsed from it. It is named after the checksums, so a segment that changed is parsed again."""

    def write_text(self, target: Path, delimiter: str) -> list[str]:
        """Its lines as DuckDB can take them. Gives those that had a stray quote."""
        stray_quotes: list[str] = []
        with target.open("wb") as out:
            for piece, expected in self.checksums.items():
                checksum = 0
                for block in piece.blocks():
                    checksum = zlib.crc32(block, checksum)
                    out.write(cleaned(block, delimiter, stray_quotes))
                if checksum != expected:
                    raise RecordingError(f"{piece.file.name} changed while it was being read. Ask again.")
        return stray_quotes


@dataclass(frozen=True)
class Segments:
    all: list[Segment]
    folder: Path
    """For what is known of this version of the whole table."""
    cut_short: str
    """The last row, if it was left out because it was still being written."""


def segments_of(table: FileTable) -> Segments:
    from filelock import FileLock

    known: Segments | None = table.memo.get("segments")
    if known and known.folder.exists():
        return known
    table.memo.clear()
    shape = table.layout.columns, table.layout.time.columns, len(table.pieces) > 1
    entry = cache_entry(table.path, table.sheet, *shape, *["tail"] * table.is_tail)
    groups, cut_short = [dict[FileSlice, int]()], ""
    if not table.types:  # Parquet is one segment, whose files DuckDB reads by itself
        pieces, cut_short = _whole_rows(table)
        with FileLock(entry / "segments.lock"):
            groups = _divided(pieces, entry / "segments.json")
    names = [
        digest([(one.file, one.start, one.end, crc) for one, crc in group.items()] or table.version) for group in groups
    ]
    own, *folders = current_folders(entry, [table.version, *names])
    table.memo["segments"] = found = Segments(list(map(Segment, groups, folders)), own, cut_short)
    return found


def _whole_rows(table: FileTable) -> tuple[list[FileSlice], str]:
    *pieces, last = table.pieces
    lines = [b"\n", *last.last_lines(20)]
    *earlier, row = rows_of(lines, table.layout.delimiter)
    if lines[-1].endswith((b"\n", b"\r")) or not is_cut_short(row, earlier):
        return [*pieces, last], ""
    return [*pieces, replace(last, end=last.end - len(lines[-1]))], lines[-1].decode(errors="replace")


def _divided(pieces: list[FileSlice], record: Path) -> list[dict[FileSlice, int]]:
    """Cut where the last reading was, as far as lines still end there. A short segment joins a long one after it."""
    edges, known = json.loads(record.read_bytes() if record.exists() else "[[], {}]")
    size = sum(piece.end - piece.start for piece in pieces)

    def ends_line(edge: int) -> object:
        return re.search(rb"[\r\n]", b"\n".join(one.read(one.start, 2) for one in between(pieces, edge - 1, edge + 1)))

    edges = [0, *filter(ends_line, (edge for edge in edges if 0 < edge <= size))]
    while len(edges) > 1 and edges[-1] - edges[-2] < max(2 * (size - edges[-1]), _QUICK_TO_PARSE):
        edges.pop()
    edges, kept = sorted({*edges, size}), dict[str, int]()

    def checksum(piece: FileSlice) -> int:
        key = f"{piece.path} {piece.start} {piece.end} {piece.stamp}"
        kept[key] = known.get(key) or reduce(lambda crc, chunk: zlib.crc32(chunk, crc), piece.chunks(2**18), 0)
        return kept[key]

    groups = [{one: checksum(one) for one in between(pieces, low, high)} for low, high in pairwise(edges)]
    write_whole(record, json.dumps([edges, kept]).encode())
    return groups


def between(pieces: Sequence[FileSlice], low: int, high: int) -> list[FileSlice]:
    """A stretch of the bytes that the pieces make one after another."""
    places = pairwise(accumulate((piece.end - piece.start for piece in pieces), initial=0))
    return [
        replace(piece, start=piece.start + max(low - first, 0), end=piece.end - max(last - high, 0))
        for piece, (first, last) in zip(pieces, places, strict=True)
        if max(low, first) < min(high, last)
    ]

"""The stretches of one channel that are on disk: in the cache if they are final, and else in a scratch folder."""

import json
import shutil
import weakref
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from tempfile import mkdtemp

from stepwell.storage.files import drafted, write_whole
from stepwell.timeseries.database import file_literal, literal, query
from stepwell.timeseries.database.scratch import scratch_folder
from stepwell.timeseries.sources.archives.archive import Row
from stepwell.timeseries.sources.text import Texts, code_of

NO_ROWS = "SELECT 0::BIGINT AS t, 0::DOUBLE AS v, 0 AS n WHERE false"


@dataclass(frozen=True)
class Piece:
    """A file that has every sample from `low` up to `high`. It is empty if there are none."""

    low: int
    high: int
    file: Path
    has_rows: bool


class Pieces:
    """Pieces may overlap, as when two processes fetch at once. A cached one is never changed."""

    def __init__(self, cache: Path | None) -> None:
        self._cache = cache
        self._all = [_cached_piece(file) for file in cache.glob("*_*.parquet")] if cache else []
        self._not_cached: list[Piece] = []

    @cached_property
    def _scratch(self) -> Path:
        folder = Path(mkdtemp(dir=scratch_folder()))
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        return folder

    def known_until(self, instant: int) -> int:
        """The end of the unbroken stretch that is known from this instant on."""
        for piece in sorted(self._all, key=lambda piece: piece.low):
            instant = piece.high if piece.low <= instant < piece.high else instant
        return instant

    def known_since(self, instant: int) -> int:
        """The start of the unbroken stretch that is known up to this instant."""
        for piece in sorted(self._all, key=lambda piece: -piece.high):
            instant = piece.low if piece.low < instant <= piece.high else instant
        return instant

    def next_known(self, instant: int, limit: int) -> int:
        return min([limit, *(piece.low for piece in self._all if piece.low > instant)])

    def sql(self, low: int, high: int) -> str:
        """The rows in no order: `t`, `v`, and `n`, which numbers the samples that share a time."""
        selects = [
            f"SELECT t, v, n FROM read_parquet({file_literal(piece.file)}) "
            f"WHERE t >= {max(low, piece.low)} AND t < {min(high, piece.high)}"
            for piece in self._all
            if piece.has_rows and piece.low < high and low < piece.high
        ]
        if len(selects) < 2:
            return selects[0] if selects else NO_ROWS
        return f"SELECT t, max(v) AS v, n FROM ({_united(selects)}) GROUP BY t, n"

    def texts(self) -> Texts:
        """Of a channel of text: those in any of the pieces."""
        files = [piece.file.with_suffix(".json") for piece in sorted(self._all, key=lambda piece: piece.low)]
        found: dict[float, str] = {}
        for code, text in (pair for file in files if file.exists() for pair in json.loads(file.read_bytes())):
            found.setdefault(code, text)
        return found

    def add(self, low: int, high: int, rows: list[Row], *, is_proven: bool = True) -> None:
        """What is not proven serves this query, and is never cached."""
        piece = Piece(low, high, self._scratch / f"{len(self._all)}.parquet", bool(rows))
        if rows:
            _write(rows, piece.file)
        else:
            piece.file.touch()
        self._all.append(piece)
        self._not_cached += [piece] * is_proven

    def has_rows_before(self, instant: int) -> bool:
        selects = self.sql(min((piece.low for piece in self._all), default=instant), instant)
        return selects != NO_ROWS and bool(query(f"SELECT 1 FROM ({selects}) LIMIT 1"))

    def empty_cache(self) -> None:
        for file in self._cache.iterdir() if self._cache else ():
            file.unlink(missing_ok=True)

    def cache_until(self, final: int) -> None:
        """Keep what lies before this instant for other queries."""
        for piece in self._not_cached if self._cache else ():
            if self._cache and piece.low < final:
                kept = self._cache / f"{piece.low}_{min(piece.high, final)}.parquet"
                if (texts := piece.file.with_suffix(".json")).exists():  # first, so that no code lacks its text
                    write_whole(kept.with_suffix(".json"), texts.read_bytes())
                with drafted(kept) as draft:
                    shutil.copyfile(piece.file, draft)
                if piece.high > final:
                    self._not_cached = [*self._not_cached, Piece(final, piece.high, piece.file, piece.has_rows)]
        self._not_cached = [piece for piece in self._not_cached if piece.low >= final]


def _cached_piece(file: Path) -> Piece:
    low, high = map(int, file.stem.split("_"))
    return Piece(low, high, file, file.stat().st_size > 0)


def _united(selects: list[str]) -> str:
    """As a balanced tree, since DuckDB limits the depth of a statement."""
    half = len(selects) // 2
    return f"({_united(selects[:half])}) UNION ALL ({_united(selects[half:])})" if half else selects[0]


def _write(rows: list[Row], file: Path) -> None:
    text, codes = (
        file.with_suffix(".csv"),
        {v: code_of(v) for v in dict.fromkeys(v for _, v in rows if isinstance(v, str))},
    )
    if codes:
        file.with_suffix(".json").write_text(json.dumps([(code, v) for v, code in codes.items() if code is not None]))
        rows = [(instant, codes[v] if isinstance(v, str) else v) for instant, v in rows]
    with text.open("w") as out:
        for instant, together in groupby(sorted(rows, key=itemgetter(0)), key=itemgetter(0)):
            out.writelines(f"{instant},{'' if v is None else v},{n}\n" for n, (_, v) in enumerate(together))
    columns = "{'t': 'BIGINT', 'v': 'DOUBLE', 'n': 'INTEGER'}"
    table = f"read_csv({file_literal(text)}, columns = {columns}, header = false, auto_detect = false)"
    query(f"COPY (FROM {table}) TO {literal(file)} (format parquet)")
    text.unlink()

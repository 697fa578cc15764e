"""The kinds of file that hold tables."""

import shutil
from collections import defaultdict
from datetime import datetime, time
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

from stepwell.timeseries.database import literal, query
from stepwell.timeseries.problems import RecordingError
from stepwell.timeseries.sources.files.doubts import Doubted
from stepwell.timeseries.sources.files.samples import FileSlice
from stepwell.timeseries.sources.files.shapes.shape import Rewritten, Shape, write_rows

# A table has too few words to tell other code pages by: offered them all, the library reads `°C` as Chinese.
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]
_NOT_ASCII = bytes(range(128, 256))


class Parquet(Shape):
    def fits(self) -> bool:
        return self.source.is_parquet


class TextFile(Rewritten):
    def tables(self) -> list[FileSlice]:
        return [self.source] if self._encoding in ("utf_8", "utf-8") else super().tables()

    @cached_property
    def _encoding(self) -> str:
        from charset_normalizer import from_bytes

        if self.options.encoding:
            return self.options.encoding
        start = self.source.read(0, 2**20).rstrip(_NOT_ASCII)  # it may end in the middle of a character
        if (found := from_bytes(start, cp_isolation=_ENCODINGS).best()) is None:
            hint = Doubted(self.source.file.parent, name := self.source.file.name).hint('encoding = "cp932"')
            raise RecordingError(f"{name} is a binary file, or text in an encoding that must be named. {hint}")
        return found.encoding

    def write(self, folder: Path) -> dict[str, str]:
        text = self.source.path.open(encoding=self._encoding, errors="replace")
        with text, (folder / "text.csv").open("w", encoding="utf-8") as out:
            shutil.copyfileobj(text, out)
        return {"text.csv": ""}


class OtherBinary(Shape):
    """A document, a picture, a compressed file or the like, which is refused as what it is."""

    @cached_property
    def _kind(self) -> Any:
        from filetype import guess

        # Some signatures are only a few letters, with which a header may start too: `BMP280`, `CWS`.
        start = self.source.read(0, 8192)
        return guess(start) if b"\0" in start or start.startswith((b"%PDF", b"{\\rtf")) else None

    def fits(self) -> bool:
        return self._kind is not None

    def tables(self) -> list[FileSlice]:
        kind = f"{self._kind.extension.upper()} {self._kind.mime.partition('/')[0].replace('application', 'file')}"
        raise RecordingError(
            f"{self.source.file.name} is a kind of file that is not read ({kind}). Save its data as .csv or .xlsx."
        )


class Workbook(Rewritten):
    """A table for each sheet."""

    extra = "excel"

    def fits(self) -> bool:
        return self.source.file.suffix.lower() in (".xlsx", ".xlsm") and self.source.read(0, 2) == b"PK"

    def write(self, folder: Path) -> dict[str, str]:
        from openpyxl import load_workbook

        written = {}
        with self.source.path.open("rb") as opened:
            for number, sheet in enumerate(load_workbook(opened, read_only=True, data_only=True).worksheets):
                sheet.reset_dimensions()  # some programs store a wrong size
                rows = map(self._cells, sheet.iter_rows(values_only=True))
                written[write_rows(folder / f"{number}.csv", rows)] = sheet.title
        return written

    def _cells(self, row: tuple[object, ...]) -> list[object]:
        """Up to the last value, since cells that are only formatted may go on for 16,000 columns."""
        filled = islice((at for at, cell in enumerate(row) if cell is not None), len(row) - row.count(None))
        # An empty cell at the end shows that the header is not short of a name: a sheet's columns cannot slip.
        return [*map(self._plain, row[: max(filled, default=0) + 1]), ""]

    def _plain(self, cell: object) -> object:
        if isinstance(cell, datetime) and cell.time() == time.min:  # workbooks store a bare date as its midnight
            return cell.date()
        return " ".join(cell.split()) if isinstance(cell, str) else cell


class Tdms(Rewritten):
    """LabVIEW's binary format: a table for the channels of each group that have one length and one clock."""

    extra = "tdms"

    def fits(self) -> bool:
        return self.source.read(0, 4) == b"TDSm"

    def write(self, folder: Path) -> dict[str, str]:
        from nptdms import TdmsFile

        alike, written = defaultdict[tuple[Any, ...], list[Any]](list), dict[str, str]()
        with TdmsFile.open(self.source.path) as file:
            for channel in filter(len, (one for group in file.groups() for one in group.channels())):
                timing = map(channel.properties.get, ("wf_increment", "wf_start_offset", "wf_start_time"))
                alike[channel.group_name, len(channel), *timing].append(channel)
            for number, ((group, length, *clock), channels) in enumerate(alike.items()):
                columns = self._clock(length, *clock) | {self._heading(one): one[:] for one in channels}
                query(f"COPY arrays TO {literal(folder / f'{number}.parquet')} (format parquet)", columns)
                written[f"{number}.parquet"] = group
        return written

    def _heading(self, channel: Any) -> str:
        unit = "UTC" if channel.dtype.kind == "M" else channel.properties.get("unit_string", "")
        return f"{channel.name} [{unit}]".removesuffix(" []")

    def _clock(self, length: int, step: float | None, offset: float | None, start: Any) -> dict[str, Any]:
        """A waveform's times. Other channels have theirs in a channel beside them."""
        import numpy as np

        if step is None:
            return {}
        seconds = (offset or 0) + step * np.arange(length)
        if start is None or start < np.datetime64("1905"):  # the format's zero is in 1904, and means no start
            return {"elapsed time [s]": seconds}
        return {"timestamp [UTC]": start + np.rint(seconds * 1e6).astype("timedelta64[us]")}

"""The tidy table as CSV or Parquet."""

from collections.abc import Iterator
from io import BytesIO, RawIOBase
from itertools import chain
from typing import IO, Any, Literal, cast

import polars as pl
from polars.io.plugins import register_io_source

from logerr_cli.rendering.records import iso_times
from logerr_cli.rendering.safety import visible
from logerr_cli.spec.labels import per_distinct

Place = Literal["terminal", "stream", "file"]
ROWS = 500_000  # written at a time
# What a spreadsheet or a CI runner would run: at the start of a label, or wherever a program that
# expects other separators would start a cell or a line. The escapes are the full-width signs.
_ACTIVE = r"""(^|[;\t\r\n])([\s"]*(?:[-=+@\x{FF1D}\x{FF0B}\x{FF0D}\x{FF20}]|::))"""
_NUMBER = r"^[-+]?[0-9]*\.?[0-9]+$"


def _as_text(labels: pl.Series) -> pl.Series:
    guarded = labels.str.replace_all(_ACTIVE, "${1}'${2}")
    return labels.zip_with(labels.str.contains(_NUMBER).fill_null(True), guarded)


def write_csv(frame: pl.DataFrame, file: IO[bytes], header: bool, place: Place) -> None:
    def safe(labels: pl.Series) -> pl.Series:
        if place == "terminal":
            labels = pl.Series(labels.name, [text and visible(text) for text in labels], pl.String)
        if place != "file":  # a CI log may be listening, and obeys these anywhere in a line
            labels = labels.str.replace_all(r"##(vso)?\[", r"##\${1}[")
        return _as_text(labels)

    columns = [per_distinct(c, safe) if c.dtype == pl.String else c for c in frame]
    names = safe(pl.Series(frame.columns))
    frame = iso_times(pl.DataFrame(columns))
    frame.columns = names.to_list()
    for start in range(0, max(frame.height, 1), ROWS):
        # Through a buffer, so that a full disk or a closed pipe raises Python's own errors.
        buffer = BytesIO()
        frame.slice(start, ROWS).write_csv(buffer, include_header=header and not start)
        file.write(buffer.getbuffer())


class _Relay(RawIOBase):
    """Keeps a write's own error, which Polars would turn into one of its own."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self.error: OSError | None = None

    def write(self, data: Any) -> int:
        try:
            return self._file.write(data)
        except OSError as error:
            self.error = error
            raise


def write_parquet(frames: Iterator[pl.DataFrame], file: IO[bytes]) -> None:
    first, relay = next(frames), _Relay(file)
    # Polars queues a fixed number of pieces, so small ones keep its memory small.
    pieces = (piece for frame in chain([first], frames) for piece in frame.iter_slices(ROWS // 16))
    source = register_io_source(lambda *_: pieces, schema=first.schema)
    try:
        source.sink_parquet(cast(IO[bytes], relay), compression="snappy")
    except (OSError, pl.exceptions.PolarsError) as error:
        raise relay.error or error from None

"""Files behind a URL, read through Polars with the credentials of the environment."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import unquote

import polars as pl
from polars.io._expand_paths import _expand_paths  # Polars has no public way to list a prefix

from logerr_cli.errors import DataError, UsageError, redact
from logerr_cli.reading.columnar import Columnar
from logerr_cli.reading.delimited import Delimited
from logerr_cli.reading.source import Copy, Source
from logerr_cli.settings import Settings


def is_url(path: str) -> bool:
    return bool(re.match(r"[a-z][a-z0-9]+://", path))


@contextmanager
def _reaching(url: str) -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        cause = str(error).split("\n")[0]
        # The cause may quote parts of the URL on their own.
        for secret in set(re.split(r"[/:@?&]", url)) - set(re.split(r"[/:@?&]", redact(url))):
            cause = cause.replace(secret, "***").replace(unquote(secret), "***")
        hint = "Check the address, and the credentials in the environment."
        raise UsageError(f"{url} cannot be read: {cause}", hint) from None


def list_files(url: str) -> list[str]:
    if url.startswith("http"):
        return [url]
    if redact(url) != url and not url.startswith(("az", "abfs")):
        raise UsageError(
            f"{url} was given with credentials or a query in it.",
            "Put credentials in the environment, such as AWS_ACCESS_KEY_ID.",
        )
    with _reaching(url):
        # A name without a slash at its end may be a folder or a file.
        for pattern in [url] if "*" in url else [url.rstrip("/") + "/**/*", url]:
            found = _expand_paths(pattern).collect().to_series()
            if len(found):
                break
    return sorted(found)


def open_url(url: str, settings: Settings, words: frozenset[str]) -> Source:
    name = redact(url)
    scan = pl.scan_parquet(url, glob=False, hive_partitioning=False)
    with _reaching(url):
        try:
            scan.collect_schema()
        except pl.exceptions.ComputeError as error:
            if name.endswith(".parquet"):
                raise DataError(f"{name} is cut off or damaged: {error}") from None
        else:
            return Columnar(name=name, settings=settings, scan=scan)
        copy = Copy()
        lines = pl.scan_lines(url, glob=False)
        lines.sink_csv(copy.path, include_header=False, quote_style="never")
    return Delimited(name=name, settings=settings, path=copy.path, copy=copy, header_words=words)

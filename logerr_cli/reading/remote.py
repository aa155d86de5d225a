"""Files behind a URL: in a bucket, or on a web server."""

import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote, urlsplit

import polars as pl

from logerr_cli.reading.folders import matches
from logerr_cli.spec.errors import UsageError, redact
from logerr_cli.spec.scratch import Scratch

if TYPE_CHECKING:
    from obstore.store import ObjectStore

PATIENCE = 30  # seconds without an answer


def is_url(path: str) -> bool:
    return bool(re.match(r"[a-z][a-z0-9]+://", path))


def is_web(url: str) -> bool:
    return url.startswith(("http://", "https://"))


@contextmanager
def _reaching(url: str) -> Iterator[None]:
    from http.client import HTTPException

    from botocore.exceptions import BotoCoreError, ClientError
    from obstore.exceptions import BaseError

    try:
        yield
    except (BaseError, BotoCoreError, ClientError, HTTPException, OSError, ValueError) as error:
        cause = str(error).split("\n")[0]
        # The cause may quote parts of the URL on their own.
        for secret in set(re.split(r"[/:@?&]", url)) - set(re.split(r"[/:@?&]", redact(url))):
            cause = cause.replace(secret, "***").replace(unquote(secret), "***")
        hint = "Check the address, and the credentials in the environment."
        raise UsageError(f"{url} cannot be read: {cause}", hint) from None


def _bucket(url: str) -> tuple["ObjectStore", str, str]:
    """The store, its URL and the key within it."""
    from obstore.store import from_url

    scheme, _, rest = url.partition("://")
    bucket, _, key = rest.partition("/")
    options: dict[str, Any] = {"retry_config": {"max_retries": 2}}
    if scheme in ("s3", "s3a"):
        options |= _aws_options()
    store = from_url(f"{scheme}://{bucket}", **options)
    return store, f"{scheme}://{bucket}/", key


def _aws_options() -> dict[str, Any]:
    """The credentials, region and endpoint that AWS's own SDK finds, as for AWS_PROFILE."""
    import boto3
    from obstore.auth.boto3 import Boto3CredentialProvider

    session = boto3.Session()
    endpoint = session.client("s3").meta.endpoint_url
    client = {
        "allow_http": endpoint.startswith("http:"),
        "read_timeout": f"{PATIENCE}s",
        "timeout": "1d",
    }
    options = {"client_options": client, "credential_provider": Boto3CredentialProvider(session)}
    return options if endpoint.endswith(".amazonaws.com") else options | {"endpoint": endpoint}


def list_files(url: str) -> list[str]:
    """The file of that name, the files below it, or those that it matches as a glob."""
    if is_web(url):
        return [url]
    if redact(url) != url and not url.startswith(("az", "abfs")):
        raise UsageError(
            f"{url} was given with credentials or a query in it.",
            "Put credentials in the environment, such as AWS_ACCESS_KEY_ID.",
        )
    with _reaching(url):
        store, root, pattern = _bucket(url)
        folder = re.split(r"[^/]*[*?[]", pattern)[0].rstrip("/")
        keys = [item["path"] for chunk in store.list(folder or None) for item in chunk]
        if pattern in keys or not keys:
            store.head(pattern)
            return [url]
    parts = [part for part in pattern.split("/") if part]
    return sorted(root + key for key in keys if matches(key.split("/"), parts))


def scan_parquet(url: str) -> pl.LazyFrame:
    """Parquet in a bucket is read in place."""
    aws = pl.CredentialProviderAWS() if url.startswith("s3") else None
    return pl.scan_parquet(
        url, glob=False, hive_partitioning=False, credential_provider=aws or "auto"
    )


def download(url: str) -> Scratch:
    from urllib.request import HTTPBasicAuthHandler, HTTPPasswordMgrWithPriorAuth, build_opener

    copy = Scratch()
    with _reaching(url), open(copy.file, "wb") as file:
        if not is_web(url):
            store, _, key = _bucket(url)
            file.writelines(store.get(key))
            return copy
        parts, passwords = urlsplit(url), HTTPPasswordMgrWithPriorAuth()
        bare = parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
        if parts.username:
            user, password = unquote(parts.username), unquote(parts.password or "")
            passwords.add_password(None, bare, user, password, is_authenticated=True)
        with build_opener(HTTPBasicAuthHandler(passwords)).open(bare, timeout=PATIENCE) as response:
            shutil.copyfileobj(response, file, 1 << 20)
            if response.length:
                raise OSError("the download was cut short")
    return copy

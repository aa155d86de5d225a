"""Files behind a URL: in a bucket, or on a web server."""

import os
import re
import shutil
import string
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import lru_cache, partial
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, unquote, urlsplit

import polars as pl

from logerr_cli.reading import folders
from logerr_cli.spec.errors import UsageError, redact
from logerr_cli.spec.scratch import Scratch

if TYPE_CHECKING:
    import boto3
    from obstore.store import ObjectStore

PATIENCE = 30  # seconds without an answer
_RETRIES = 2
_S3 = ("s3://", "s3a://")
_KEY_SECONDS = 300  # boto3 renews a temporary key while it has more than this left
Variables = tuple[tuple[str, str], ...]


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
        # Each library has its own error for this, and some say it only in their details.
        if re.search("timed ?out", str(error), re.IGNORECASE):
            cause, hint = "the server stopped answering.", "Check the address, or try again."
        raise UsageError(f"{url} cannot be read: {cause}", hint) from None


def _aws_variables() -> Variables:
    return tuple(sorted(item for item in os.environ.items() if item[0].startswith("AWS_")))


@lru_cache(maxsize=1)
def _aws(variables: Variables) -> tuple["boto3.Session", dict[str, str]]:
    """The session, endpoint and region that AWS's own SDK finds, as for AWS_PROFILE.

    They are kept while the variables stay the same: to sign in for every file would be slow.
    """
    import boto3

    # Unlike AWS's command line, boto3 knows only AWS_DEFAULT_REGION.
    session = boto3.Session(region_name=dict(variables).get("AWS_REGION") or None)
    if session.get_credentials() is None:
        raise ValueError("no AWS credentials were found.")
    found = session.client("s3").meta
    return session, {"endpoint": found.endpoint_url, "region": session.region_name or "us-east-1"}


def _time_limits() -> dict[str, str]:
    """A large file may take long, so what is limited is the silence."""
    return {"read_timeout": f"{PATIENCE}s", "timeout": "1d"}


def _bucket(url: str) -> tuple["ObjectStore", str, str]:
    """The store, its URL and the key within it."""
    from obstore.auth.boto3 import Boto3CredentialProvider
    from obstore.store import from_url

    scheme, _, rest = url.partition("://")
    bucket, _, key = rest.partition("/")
    options: dict[str, Any] = {
        "client_options": _time_limits(),
        "retry_config": {"max_retries": _RETRIES, "retry_timeout": timedelta(seconds=PATIENCE)},
    }
    if url.startswith(_S3):
        session, place = _aws(_aws_variables())
        options["client_options"]["allow_http"] = place["endpoint"].startswith("http:")
        options |= {"credential_provider": Boto3CredentialProvider(session), **place}
    return from_url(f"{scheme}://{bucket}", **options), f"{scheme}://{bucket}/", key


def _refuse_credentials(url: str) -> None:
    """A `?` is a wildcard unless it starts a query. Azure writes `container@account`."""
    has_user = redact(url.replace("?", "")) != url.replace("?", "")
    if re.search(r"\?[^/]*=", url) or (has_user and not url.startswith(("az", "abfs"))):
        raise UsageError(
            f"{url} was given with credentials or a query in it.",
            "Put credentials in the environment, such as AWS_ACCESS_KEY_ID.",
        )


def is_file(url: str) -> bool:
    """Asked before any listing, as one may have the right to read a file but not to list it."""
    if is_web(url):
        return True
    from obstore.exceptions import PermissionDeniedError

    _refuse_credentials(url)
    with _reaching(url), suppress(FileNotFoundError, PermissionDeniedError):
        store, _, key = _bucket(url)
        return bool(key) and not key.endswith("/") and store.head(key)["size"] > 0
    return False


def _fixed_folder(key: str) -> str:
    """The names before the first one with a wildcard."""
    return re.split(rf"[^/]*{folders.WILDCARD}", key)[0].rstrip("/")


def list_files(url: str) -> list[str]:
    """All that a folder or a glob could mean."""
    with _reaching(url):
        store, root, key = _bucket(url)
        chunks = store.list(_fixed_folder(key) or None, chunk_size=1000)
        sizes = {item["path"]: item["size"] for chunk in chunks for item in chunk}

    def is_marker(key: str) -> bool:
        """Consoles and Hadoop make an empty object to stand for a folder."""
        return not folders.could_be_data(key) or any(k.startswith(f"{key}/") for k in sizes)

    return [root + key for key, size in sizes.items() if size or not is_marker(key)]


def logs_above(url: str) -> list[str]:
    """Some files from each place above the URL where a table would keep its log."""
    from obstore.exceptions import PermissionDeniedError

    found: list[str] = []
    with _reaching(url):
        store, root, key = _bucket(url)
        for folder in PurePosixPath(_fixed_folder(key)).parents:
            for name in folders.LOG_FOLDERS:
                with suppress(PermissionDeniedError):
                    first = next(iter(store.list(str(folder / name), chunk_size=1000)), [])
                    found += [root + item["path"] for item in first]
    return found


def scan_parquet(url: str) -> pl.LazyFrame:
    """Parquet in a bucket is read in place, from the server and with the key that listed it."""
    options: dict[str, Any] = {"max_retries": _RETRIES, "retry_timeout_ms": PATIENCE * 1000}
    options |= _time_limits()
    scan = partial(pl.scan_parquet, url, glob=False, hive_partitioning=False)
    if not url.startswith(_S3):
        return scan(storage_options=options)
    variables = _aws_variables()
    with _reaching(url):
        _, place = _aws(variables)
    # Polars keeps a connection for each provider. With its own provider, a notebook that
    # changes AWS_PROFILE would go on signing with the first profile's key.
    return scan(storage_options=options | place, credential_provider=partial(_aws_key, variables))


def _aws_key(variables: Variables) -> tuple[dict[str, str], int]:
    """The key as Polars takes it, and when to ask again."""
    from obstore.auth.boto3 import Boto3CredentialProvider

    session, _ = _aws(variables)
    found = Boto3CredentialProvider(session)()
    key = {
        "aws_access_key_id": found["access_key_id"],
        "aws_secret_access_key": found["secret_access_key"],
    }
    if token := found.get("token"):
        key["aws_session_token"] = token
    return key, int(time.time()) + _KEY_SECONDS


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
        bare = quote(bare, safe=string.punctuation)  # a space or an accent, as a browser shows it
        if parts.username:
            user, password = unquote(parts.username), unquote(parts.password or "")
            passwords.add_password(None, bare, user, password, is_authenticated=True)
        with build_opener(HTTPBasicAuthHandler(passwords)).open(bare, timeout=PATIENCE) as response:
            shutil.copyfileobj(response, file, 1 << 20)
            if response.length:
                raise OSError("the download was cut short")
    return copy

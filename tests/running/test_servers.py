"""Object storage, web servers and clusters, against real servers on loopback."""

import gzip
import json
import logging
import os
import re
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, closing, contextmanager
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Event, Thread

import boto3
import numpy as np
import polars as pl
import pytest
from conftest import COMMAND
from distributed import Client

from logerr_cli.reading import remote
from logerr_cli.running import cluster
from logerr_cli.spec.version import __version__

BIN = Path(sys.executable).parent
QUIET = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@contextmanager
def running(program, *arguments, port=None):
    process = subprocess.Popen(
        [BIN / program, *arguments], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    try:
        deadline = time.monotonic() + 60
        while port:
            assert time.monotonic() < deadline and process.poll() is None
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.1)
        yield process
    finally:
        process.kill()
        process.wait()


@contextmanager
def serving(handler):
    """Yields the server, with its `url`, and an event that is set when it is `closing`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        server.url, server.closing = f"http://127.0.0.1:{server.server_port}", Event()
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.closing.set()
            server.shutdown()


def assert_same(found, expected):
    if isinstance(expected, dict | list):
        assert len(found) == len(expected)
        for key in expected if isinstance(expected, dict) else range(len(expected)):
            assert_same(found[key], expected[key])
    else:
        assert found == (
            pytest.approx(expected, rel=1e-12, abs=1e-14)
            if isinstance(expected, float)
            else expected
        )


@pytest.fixture(scope="module")
def bucket():
    port = free_port()
    access = {
        "AWS_ACCESS_KEY_ID": "test-key",
        "AWS_SECRET_ACCESS_KEY": "test-secret",
        "AWS_REGION": "us-east-1",
    }
    access |= {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    with (
        running("moto_server", "-H", "127.0.0.1", "-p", str(port), port=port),
        pytest.MonkeyPatch.context() as patch,
    ):
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            patch.delenv(name)
        for name, value in access.items():
            patch.setenv(name, value)
        store = boto3.Session().client("s3", region_name="us-east-1")
        store.create_bucket(Bucket="lake")
        yield store


@pytest.fixture
def lake(bucket):
    data = pl.read_csv("demand.csv")
    for (region,), rows in data.group_by("region"):
        rows.drop("region").write_parquet("part.parquet")
        bucket.upload_file("part.parquet", "lake", f"run/region={region}/0.parquet")
    bucket.put_object(Bucket="lake", Key="run/_SUCCESS", Body=b"done")
    bucket.put_object(Bucket="lake", Key="one.csv", Body=data.write_csv(separator=";").encode())


@pytest.mark.usefixtures("lake")
@pytest.mark.parametrize("path", ["run", "run/", "run/*/*.parquet", "one.csv"])
def test_s3(logerr, path):
    found, expected = (
        logerr(f"score '{p}' -b region --format json") for p in (f"s3://lake/{path}", "demand.csv")
    )
    assert_same(found.model, expected.model)


@pytest.mark.usefixtures("lake")
def test_s3_errors(logerr):
    logerr("score s3://lake/nothing.parquet").fails(2, "s3://lake/nothing.parquet")
    logerr("score s3://no-such-bucket/a/").fails(2, "no-such-bucket")


@pytest.mark.usefixtures("lake")
def test_credentials_in_a_url_never_show(logerr, bucket):
    signed = bucket.generate_presigned_url("get_object", {"Bucket": "lake", "Key": "one.csv"})
    host = os.environ["AWS_ENDPOINT_URL"].removeprefix("http://")
    urls = [
        "s3://test-key:hun/ter2@lake/run",
        "s3://lake/run?token=hunter2",
        signed,
        f"http://test-key:hunter2@{host}/lake/no?sig=hunter2",
    ]
    for url in urls:
        for arguments in (
            f"score '{url}' --format json -b :file",
            f"score demand.csv --truth '{url}'",
            f"score demand.csv --offset '{url}'",
        ):
            outcome = logerr(arguments)
            assert outcome.code in (0, 2, 3)
            assert not any(
                secret in outcome.out + outcome.err for secret in ("test-key", "ter2", "Signature")
            )


# Each file's rows are another power of two, so a count of rows says which files were read.
TREE = [
    "g/a1.csv",
    "g/a2.parquet",
    "g/sub/b.csv",
    "g/sub/deep/c.csv",
    "g/_temporary/d.csv",
    "g/.old/e.csv",
    "g/x[1]/f.csv",
    "g/x1/g.csv",
    "g2/h.csv",
    "run@2026/model@v1/i.parquet",
    "run@2026/other@v1/j.csv",
    "odd/at=00%3A00/k #é+.parquet",
    "table/l.parquet",
    "table/day=1/m.parquet",
    "table/_delta_log/0.json",
]


@pytest.fixture(scope="module")
def tree(bucket, tmp_path_factory):
    """The same files in a bucket and on disk, by what their paths start with."""
    folder = tmp_path_factory.mktemp("tree")
    bucket.create_bucket(Bucket="tree")
    for power, key in enumerate(TREE):
        (path := folder / key).parent.mkdir(parents=True, exist_ok=True)
        rows = pl.DataFrame({"actual": [1] * 2**power, "forecast": 2})
        (rows.write_parquet if key.endswith(".parquet") else rows.write_csv)(path)
        bucket.upload_file(str(path), "tree", key)
    for marker in ("g/", "g/sub/", "g/empty/", "g/sub_$folder$"):
        bucket.put_object(Bucket="tree", Key=marker, Body=b"")
    return {"bucket": "s3://tree", "disk": folder}


@pytest.mark.parametrize("place", ["bucket", "disk"])
@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("g", "a1 a2 b c f g"),
        ("g/*", "a1 a2 b c f g"),
        ("g*", "a1 a2 b c f g h"),
        ("g/*/", "b c f g"),
        ("g/*.csv", "a1"),
        ("g/a?.*", "a1 a2"),
        ("g/a[2-9].*", "a2"),
        ("g/*/*.csv", "b f g"),
        ("g/**/*.csv", "a1 b c f g"),
        ("**/deep", "c"),
        ("g/x[1]", "f"),
        ("g/x[1]/*.csv", "f"),
        ("g/_temporary", "d"),
        ("g/_t*/*.csv", "d"),
        ("g/.o*", "e"),
        ("odd/", "k"),
    ],
)
def test_a_glob_means_the_same_in_a_bucket_and_on_disk(logerr, tree, place, pattern, expected):
    rows = logerr(f"score '{tree[place]}/{pattern}' --format json").model["rows"]["read"]
    read = [re.match(r"\w+", Path(key).name)[0] for i, key in enumerate(TREE) if rows & 2**i]
    assert read == expected.split()


@pytest.mark.parametrize("place", ["bucket", "disk"])
def test_globs_that_are_refused(logerr, tree, place):
    logerr(f"score '{tree[place]}/g/none*'").fails(2, "There is no file")
    for part in ("*.parquet", "day=1", "**/*.parquet"):
        logerr(f"score '{tree[place]}/table/{part}'").fails(3, "Delta table")


def test_an_at_sign_in_a_key_is_part_of_it(logerr, tree):
    groups = logerr("score s3://tree/run@2026/ -b :folder --format json").model["groups"]
    assert {group["key"][":folder"] for group in groups} == {"model@v1", "other@v1"}


class Relay(BaseHTTPRequestHandler):
    """Stands before moto, notes how each request was signed, and may stall on some."""

    def do_GET(self):
        signed = re.search(r"Credential=([^/]+)/\d+/([^/]+)", self.headers["Authorization"])
        self.server.signatures.add(signed.groups())
        if self.server.stalls_on == self.command:
            self.server.closing.wait()
            return
        with closing(HTTPConnection(self.server.moto)) as connection:
            connection.request(self.command, self.path, headers=dict(self.headers))
            response = connection.getresponse()
            self.send_response_only(response.status)
            for header in response.getheaders():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(response.read())

    def do_HEAD(self):
        self.do_GET()


@pytest.fixture
def relay(tree):
    with serving(Relay) as server:
        server.moto = os.environ["AWS_ENDPOINT_URL"].removeprefix("http://")
        server.signatures, server.stalls_on = set(), None
        yield server


def test_the_profile_chooses_the_key_and_the_region(logerr, relay, monkeypatch):
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_REGION"):
        monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_ENDPOINT_URL", relay.url)
    logerr("score s3://tree/g").fails(2, "no AWS credentials")

    Path("credentials").write_text(
        "".join(
            f"[{name}]\naws_access_key_id={name}-key\naws_secret_access_key=x\nregion=eu-west-1\n"
            for name in ("production", "dev", "default")
        )
    )
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", os.path.abspath("credentials"))
    for variable, value, signature in (
        ("AWS_PROFILE", "dev", ("dev-key", "eu-west-1")),
        ("AWS_PROFILE", "production", ("production-key", "eu-west-1")),
        ("AWS_REGION", "us-west-2", ("production-key", "us-west-2")),
    ):
        monkeypatch.setenv(variable, value)
        relay.signatures.clear()
        assert logerr("score 's3://tree/g/a*' --format json").model["rows"]["read"] == 3
        assert relay.signatures == {signature}
    monkeypatch.setenv("AWS_PROFILE", "mistyped")
    logerr("score s3://tree/g").fails(2, "mistyped")


def test_parquet_comes_from_the_server_that_listed_it(logerr, relay, monkeypatch):
    """The environment overrules the profile for AWS's SDK, and the other way round for Polars."""
    Path("config").write_text(f"[default]\nendpoint_url={relay.url}\n")
    monkeypatch.setenv("AWS_CONFIG_FILE", os.path.abspath("config"))
    assert logerr("score 's3://tree/g/a*' --format json").model["rows"]["read"] == 3
    assert not relay.signatures


@pytest.mark.parametrize(
    ("path", "method"),
    [("g/a1.csv", "HEAD"), ("g/", "GET"), ("g/a1.csv", "GET"), ("g/a2.parquet", "GET")],
)
def test_a_stalled_bucket_is_given_up(logerr, relay, monkeypatch, path, method):
    monkeypatch.setenv("AWS_ENDPOINT_URL", relay.url)
    monkeypatch.setattr(remote, "PATIENCE", 1)
    relay.stalls_on = method
    logerr(f"score s3://tree/{path}").fails(2, f"{path} cannot be read")


class Files(SimpleHTTPRequestHandler):
    """Python's own server knows no Range requests."""

    def log_message(self, *_):
        pass


def test_every_format_can_be_behind_a_url(logerr):
    rows = pl.DataFrame({"city": ["Köln", "München"], "actual": [10, 20], "forecast": [12, 15]})
    os.mkdir("v@1")
    for write in ("write_parquet", "write_ipc", "write_ndjson", "write_excel"):
        with open(f"v@1/{write}", "wb") as file:
            getattr(rows, write)(file)
    for encoding in ("utf-8", "utf-16", "cp1252"):
        Path(f"v@1/für {encoding}").write_bytes(rows.write_csv().encode(encoding))
    Path("v@1/packed").write_bytes(gzip.compress(rows.write_csv().encode()))
    expected = logerr("score v@1/write_parquet -b city --format json").model
    with serving(Files) as server:
        for name in os.listdir("v@1"):
            url = f"{server.url}/v@1/{name}?signature=x"
            assert logerr(f"score '{url}' -b city --format json").model == expected
        logerr(f"score {server.url}/none.csv").fails(2, "404")


class Unreliable(BaseHTTPRequestHandler):
    """Sends whole lines, but fewer than it promised."""

    def do_GET(self):
        if self.path != "/silent":
            self.send_response_only(200)
            self.send_header("Content-Length", "100")
            self.end_headers()
            self.wfile.write(b"actual,forecast\n1,2\n")
        if self.path != "/cut":
            self.server.closing.wait()


def test_half_a_download_is_not_scored(logerr, monkeypatch):
    with serving(Unreliable) as server:
        logerr(f"score {server.url}/cut").fails(2, "cut short")
        monkeypatch.setattr(remote, "PATIENCE", 0.2)
        for path in ("silent", "stalled"):
            logerr(f"score {server.url}/{path}").fails(2, "stopped answering")


@pytest.fixture(scope="module")
def scheduler(bucket):
    port = free_port()
    address = f"tcp://127.0.0.1:{port}"
    with (
        running("dask", "scheduler", "--port", str(port), *QUIET, port=port),
        worker(address),
        Client(address) as client,
    ):
        client.wait_for_workers(1, timeout=60)
        yield client


def worker(address):
    return running("dask", "worker", address, "--nthreads", "1", "--no-nanny", *QUIET)


@pytest.fixture(scope="module")
def backtest(tmp_path_factory):
    folder, random = tmp_path_factory.mktemp("backtest"), np.random.default_rng(0)
    for part, rows in enumerate((900_000, 300_000, 10)):
        actual = random.poisson(5, rows).astype(float)
        columns = {
            "item": random.integers(0, 20, rows),
            "date": pl.Series(random.integers(0, 30, rows)).cast(pl.Date),
        }
        columns |= {
            name: actual * random.lognormal(0, 0.3, rows) + 0.1 for name in ("forecast", "rival")
        }
        actual[::97] = np.nan
        pl.DataFrame({**columns, "actual": actual}).write_parquet(folder / f"{part}.parquet")
    return folder


@pytest.mark.parametrize(
    "command",
    [
        "score {} -b item --where item!=3",
        "score {} --sum-by item --sum-by :week",
        "check {} --max-rmsle 0.1 -w 7d",
        "compare {} -f forecast -f rival -b item",
        "rolling {} -w 7d",
        "changes {} -w 7d -b item",
        "history {}",
        "history {} -b item",
        "diagnose {}",
        "score demand.csv -b :month",
        "score s3://lake/run -b region",
    ],
)
@pytest.mark.usefixtures("lake")
def test_a_cluster_gives_the_local_result(logerr, scheduler, backtest, command):
    command = command.format(backtest) + " --format json"
    found, expected = (
        logerr(f"{command} --scheduler {scheduler.scheduler.address}"),
        logerr(command),
    )
    assert found.code == expected.code
    assert_same(found.json | {"settings": 0}, expected.json | {"settings": 0})


@pytest.mark.parametrize("name", ["a.csv", "a.parquet"])
@pytest.mark.parametrize("rows", [3, 1_200_000])
def test_totals_are_set_aside_on_a_cluster(logerr, scheduler, name, rows):
    """In the larger CSV it is a worker that comes upon the total, and the run starts over."""
    items = pl.select(item=pl.format("i{}", pl.int_range(rows) % 3), actual=2, forecast=3)
    table = pl.concat([items, items.sum().with_columns(item=pl.lit("Total"))])
    (table.write_csv if name == "a.csv" else table.write_parquet)(name)
    found = logerr(f"score {name} --format json --scheduler {scheduler.scheduler.address}")
    assert (found.model["rows"]["scored"], found.model["rows"]["filtered"]) == (rows, 1)
    assert found.notes == logerr(f"score {name} --format json").notes


@pytest.mark.parametrize("has_joined_later", [False, True])
def test_workers_need_the_same_polars(logerr, scheduler, monkeypatch, has_joined_later):
    theirs = f"A worker has logerr-cli {__version__} and Polars {pl.__version__}."
    monkeypatch.setattr(cluster, "_versions", lambda: "another Polars")
    if has_joined_later:
        monkeypatch.setattr(cluster, "_versions_on_workers", lambda _: [])
    outcome = logerr(f"score demand.csv --scheduler {scheduler.scheduler.address}")
    outcome.fails(2, theirs, "needs another Polars")


def test_history_takes_the_latest_forecast_on_a_cluster(logerr, scheduler):
    files = {
        name: f"cutoff,date,actual,forecast\n2026-01-0{day},2026-01-05,10,{day}\n"
        for name, day in (("a", 2), ("b", 1))
    }
    command = f"history a.csv b.csv --format json --scheduler {scheduler.scheduler.address}"
    assert [step["forecast"] for step in logerr(command, **files).model["steps"]] == [2]


def test_a_bad_row_gives_the_local_message(logerr, scheduler):
    pl.select(actual=pl.int_range(700_000) % 300_000 - 299_999, forecast=1).with_columns(
        -pl.col("actual") - 1
    ).write_parquet("a.parquet")
    found = logerr(f"score a.parquet --scheduler {scheduler.scheduler.address}")
    found.fails(3, "row 300000", "1 more row")
    assert found.err == logerr("score a.parquet").err


def test_a_worker_may_die_midway(logerr, scheduler, backtest):
    for number in range(25):
        os.symlink(backtest / "0.parquet", "link")
        os.link(os.path.realpath("link"), f"{number}.parquet")
        os.unlink("link")
    arguments, address = (
        ["score", "*.parquet", "-b", "item", "--format", "json"],
        scheduler.scheduler.address,
    )
    survivors = set(scheduler.nthreads())
    with ExitStack() as stack:
        victim = stack.enter_context(worker(address))
        scheduler.wait_for_workers(2, timeout=60)
        (name,) = set(scheduler.nthreads()) - survivors
        job = stack.enter_context(
            subprocess.Popen([*COMMAND, *arguments, "--scheduler", address], stdout=subprocess.PIPE)
        )
        while not any(key.startswith("_work") for key in scheduler.processing()[name]):
            assert job.poll() is None
            time.sleep(0.005)
        victim.kill()
        found = json.loads(job.stdout.read())
    assert_same(found["models"], logerr(" ".join(arguments)).json["models"])


@pytest.mark.parametrize(
    ("victim", "blow", "reason"),
    [
        ("worker", signal.SIGKILL, "has had no worker"),
        ("scheduler", signal.SIGKILL, "was lost"),
        ("scheduler", signal.SIGSTOP, "has not answered"),
    ],
)
def test_a_cluster_that_fails_midway(logerr, monkeypatch, caplog, victim, blow, reason):
    port = free_port()
    address, wait_for_result = f"tcp://127.0.0.1:{port}", cluster._result

    def strike_and_wait(client, _):
        """Waits for a task that cannot finish first, as none of the workers may run it."""
        stuck = client.submit(abs, 1, workers=["nobody"])
        processes[victim].send_signal(blow)
        monkeypatch.setattr(cluster, "WORKER_SECONDS", 0.1)
        if blow == signal.SIGSTOP:
            monkeypatch.setattr(cluster, "SILENT_SECONDS", 0.1)
        return wait_for_result(client, stuck)

    monkeypatch.setattr(cluster, "WORKER_SECONDS", 50)  # for the worker to start
    monkeypatch.setattr(cluster, "_result", strike_and_wait)
    monkeypatch.setattr(logging.getLogger("distributed.client"), "handlers", [caplog.handler])
    with (
        running("dask", "scheduler", "--port", str(port), *QUIET, port=port) as scheduler,
        worker(address) as only_worker,
    ):
        processes = {"scheduler": scheduler, "worker": only_worker}
        logerr(f"score demand.csv --scheduler {address}").fails(2, address, reason)
    assert "Traceback" not in caplog.text


def test_what_a_cluster_cannot_do(logerr):
    address = f"tcp://127.0.0.1:{free_port()}"
    logerr(f"score demand.csv --scheduler {address}").fails(2, "No Dask scheduler")
    logerr(f"score demand.csv --truth demand.csv --on date --scheduler {address}").fails(
        2, "--truth pairs"
    )
    logerr(f"compare demand.csv --model region --scheduler {address}").fails(2, "--model pairs")

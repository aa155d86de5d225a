"""Object storage and clusters, against real servers on loopback."""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import boto3
import numpy as np
import polars as pl
import pytest
from conftest import COMMAND
from distributed import Client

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
        "AWS_ALLOW_HTTP": "true",
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    with (
        running("moto_server", "-H", "127.0.0.1", "-p", str(port), port=port),
        pytest.MonkeyPatch.context() as patch,
    ):
        for name, value in access.items():
            patch.setenv(name, value)
        store = boto3.client("s3", region_name="us-east-1")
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


def test_what_a_cluster_cannot_do(logerr):
    address = f"tcp://127.0.0.1:{free_port()}"
    logerr(f"score demand.csv --scheduler {address}").fails(2, "No Dask scheduler")
    logerr(f"score demand.csv --truth demand.csv --on date --scheduler {address}").fails(
        2, "--truth pairs"
    )
    logerr(f"compare demand.csv --model region --scheduler {address}").fails(2, "--model pairs")

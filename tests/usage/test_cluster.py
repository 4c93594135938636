import os

import dask.dataframe as dd
import pandas as pd
import pytest
from dask.distributed import Client, LocalCluster

from costmodel import bill, replay_usage, sample_usage


@pytest.fixture(scope="module")
def cluster():
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as local, Client(local) as client:
        yield client


@pytest.fixture(scope="module")
def usage():
    return sample_usage()


def dying_once(frame, marker):
    """The same frame, but the first worker to reach its middle partition is killed."""

    def passed(part, partition_info=None):
        if partition_info and partition_info["number"] == 3 and not marker.exists():
            marker.touch()
            os._exit(1)
        return part

    return frame.map_partitions(passed, meta=frame._meta)


def test_a_bill_survives_a_killed_worker(cluster, usage, tmp_path):
    spread = bill(dying_once(dd.from_pandas(usage, 7), tmp_path / "killed"), "model,day")
    assert (tmp_path / "killed").exists()
    pd.testing.assert_frame_equal(spread.to_frame(), bill(usage, "model,day").to_frame())


@pytest.mark.parametrize("change", [{"ttl": "1h", "keep_alive": 2}, {"model": "gpt-5.6-terra"}])
def test_a_replay_survives_a_killed_worker(cluster, usage, tmp_path, change):
    spread, alone = (
        replay_usage(dying_once(dd.from_pandas(usage, 7), tmp_path / "killed"), **change),
        replay_usage(usage, **change),
    )
    assert (tmp_path / "killed").exists()
    assert (spread.tokens, spread.range, spread.recorded.cost) == (alone.tokens, alone.range, alone.recorded.cost)

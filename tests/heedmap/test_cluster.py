"""Benchmarks on a real Ray cluster of two nodes, both on this machine."""

import os
import secrets
import socket

import pytest

import heedmap
from tests.support.samples import SMALL_HAN, TICKETS

GRID = {"datasets": [TICKETS], "models": ["tfidf", SMALL_HAN], "folds": 2, "seeds": 2, "threads": 1}
pytestmark = pytest.mark.slow


@pytest.fixture
def cluster(monkeypatch, tmp_path):
    settings = {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(), "RAY_USAGE_STATS_ENABLED": "0"}
    # The nodes keep to loopback, and get a workspace that the caller never sees.
    settings |= {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "HEEDMAP_HOME": str(tmp_path / "nodes")}
    settings |= {"CUDA_VISIBLE_DEVICES": "99"}  # Ray is told of a GPU, which torch will not find
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
    from ray.cluster_utils import Cluster

    node = {"num_cpus": 1, "object_store_memory": 100_000_000, "node_ip_address": "127.0.0.1"}
    started = Cluster(initialize_head=True, head_node_args=node | {"include_dashboard": False, "num_gpus": 1})
    started.add_node(**node)
    monkeypatch.setenv("HEEDMAP_HOME", str(tmp_path / "caller"))
    yield started
    started.shutdown()


def scores(board):
    return {key: (result.error, result.right, result.measures["macro_f1"]) for key, result in board.run.results.items()}


def test_a_cluster_gives_the_local_scores_though_a_node_is_killed(cluster, monkeypatch, tmp_path):
    def kill_the_worker(update):
        if update.done == 5:  # every cell left is a HAN, and the worker is in the middle of one
            cluster.remove_node(next(iter(cluster.worker_nodes)), allow_graceful=False)

    remote = heedmap.benchmark(**GRID, ray=cluster.address, progress=kill_the_worker)
    assert not cluster.worker_nodes
    assert {cell.device for cell in remote.run.cells} == {"cpu"}
    assert [row.status for row in remote.rows] == ["done", "done"]
    assert not (tmp_path / "nodes" / "benchmarks").exists()
    assert len(list((tmp_path / "caller").glob("benchmarks/cells/*/model/model.json"))) == 2
    monkeypatch.setenv("HEEDMAP_HOME", str(tmp_path / "local"))
    assert scores(heedmap.benchmark(**GRID, workers=1, device="cpu")) == scores(remote)


def test_an_address_with_no_cluster_is_refused_at_once():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(heedmap.HeedmapError, match="No Ray cluster could be joined"):
            heedmap.benchmark(**GRID, ray=f"127.0.0.1:{closed.getsockname()[1]}")
    assert os.environ["RAY_USAGE_STATS_ENABLED"] == "0"

"""`--scheduler` with a real Dask scheduler and two workers on loopback."""

import json
import os
import shutil
import subprocess
import sys
import threading
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest
from distributed import Client

from beeps import write_beeps
from host_program import host
from kouling_host.clustering.folder import read_folder

DASK = Path(sys.executable).with_name("dask")
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


class Cluster:
    """The workers have their own working folder and cache, as on another machine."""

    def __init__(self, folder, stack):
        def start(*arguments):
            environment = os.environ | {"KOULING_CACHE": str(self.cache)}
            process = subprocess.Popen(
                [DASK, *arguments, *LOOPBACK, "--scheduler-file", folder / "address.json"],
                cwd=folder,
                env=environment,
                stderr=subprocess.DEVNULL,
            )
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        self.cache = folder / "cache"
        start("scheduler", "--port", "0")
        self.workers = [start("worker", "--no-nanny", "--nthreads", "1") for _ in range(2)]
        self.client = stack.enter_context(
            Client(scheduler_file=str(folder / "address.json"), set_as_default=False, timeout=120)
        )
        self.client.wait_for_workers(2, timeout=120)
        self.address = json.loads((folder / "address.json").read_text())["address"]

    def kill_a_busy_worker(self, is_over):
        pids = self.client.run(os.getpid)
        while not is_over.wait(0.005):
            busy = [address for address, tasks in self.client.processing().items() if tasks]
            if busy and any(self.cache.glob("levels/*/*.npy")):
                next(worker for worker in self.workers if worker.pid == pids[busy[0]]).kill()
                return


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with ExitStack() as stack:
        yield Cluster(tmp_path_factory.mktemp("cluster"), stack)


@pytest.fixture
def corpus(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_beeps(tmp_path / "test", "yz", takes=2, seed=1)
    return write_beeps(tmp_path / "train", "abcdef", takes=5, seed=0).relative_to(tmp_path)


@pytest.mark.parametrize("distance", ["voice", "hellinger"])
def test_clustering_gives_the_local_table(cluster, corpus, distance):
    arguments = ["cluster", corpus, "-k", 2, "--method", "medoids", "--distance", distance, "-o"]
    host(*arguments, "remote", "--scheduler", cluster.address)
    host(*arguments, "local")
    remote, local = (read_folder(Path(name)).table for name in ("remote", "local"))
    np.testing.assert_array_equal(remote.distances, local.distances)
    assert Path("remote/centers.csv").read_bytes() == Path("local/centers.csv").read_bytes()


def test_a_study_gives_the_local_figures(cluster, corpus):
    arguments = ["study", corpus, "--test", "test", "--experiment", "sizes", "--method", "random"]
    arguments += ["-k", 2, "--runs", 2, "-o"]
    remote = host(*arguments, "remote", "--scheduler", cluster.address)
    assert any(cluster.cache.glob("checkpoints"))  # the workers did the training
    assert remote.out == host(*arguments, "local").out
    assert len(list(Path("remote/journal").iterdir())) == len(list(Path("local/journal").iterdir()))


def test_a_scheduler_that_is_not_there_is_named(corpus, monkeypatch):
    monkeypatch.setattr("kouling_host.parallel._CONNECT_SECONDS", 0.3)
    for address in ("tcp://127.0.0.1:1", "no such://thing"):
        assert address in host("train", corpus, "-o", "m", "--scheduler", address, expect=1).err


# Last, because joblib works locally once a cluster is down to one thread.
def test_training_gives_the_local_model_though_a_worker_is_killed(cluster, corpus):
    shutil.rmtree(cluster.cache, ignore_errors=True)  # the killer waits for this run's first pass
    arguments = ["train", corpus, "--commands", "train/commands.txt", "-o"]
    is_over = threading.Event()
    killer = threading.Thread(target=cluster.kill_a_busy_worker, args=[is_over])
    killer.start()
    try:
        host(*arguments, "remote.model", "--scheduler", cluster.address)
    finally:
        is_over.set()
        killer.join()
    host(*arguments, "local.model")
    assert sum(worker.poll() is None for worker in cluster.workers) == 1
    assert Path("remote.model").read_bytes() == Path("local.model").read_bytes()

"""The result depends on neither the workers, nor the libraries' loops, nor an interruption."""

import json
import os
import signal
import socket

import numpy as np
import pytest

from ccpipe._base import processor
from ccpipe.learn.store.rebuild import Needs

# The libraries' own switches stand in for another processor. test_processors.py emulates one.
OTHER_LOOPS = {
    "NPY_ENABLE_CPU_FEATURES": "",
    "NPY_DISABLE_CPU_FEATURES": "X86_V3",
    "OPENBLAS_CORETYPE": "Nehalem",
    "ATEN_CPU_CAPABILITY": "default",
    "MKL_CBWR": "AUTO",
}
ELSEWHERE = os.environ | (OTHER_LOOPS if processor.has_avx2() else {})


@pytest.mark.parametrize(
    "workers", ["2", *(pytest.param(count, marks=pytest.mark.slow) for count in "13")]
)
def test_any_number_of_workers_gives_the_same_weights(run, expected, ccpipe, workers):
    run.finish("--workers", workers, env=ELSEWHERE)
    assert run.result == expected
    shown = json.loads(ccpipe("inspect", run.out / "policy.pt", "--json")[1])
    assert (shown["weights_sha256"], shown["steps"]) == (expected[0], 6000)
    assert len(list((run.out / "logs").iterdir())) == int(workers)
    assert shown["rebuild_needs"] == Needs("cpu").describe()


@pytest.mark.skipif(not processor.has_avx2(), reason="only AVX2 is pinned")
def test_a_run_promises_any_processor_only_if_all_of_it_was_pinned(monkeypatch):
    def resumed(saved):
        needs = Needs("cpu")
        needs.restore(saved)
        return needs

    whole = resumed(Needs("cpu").save()).describe()
    assert whole["processor"] == "any x86-64 with AVX2" and "begun_with" not in whole
    assert whole["numpy"] == np.__version__
    assert resumed(resumed(None).save()).describe() == whole | {"begun_with": "processor unknown"}
    with monkeypatch.context() as patch:
        patch.delenv("MKL_CBWR")
        unpinned = Needs("cpu").save()
    assert resumed(unpinned).describe()["begun_with"] == f"processor {processor.model_name()}"
    assert Needs("cuda").describe()["processor"] != whole["processor"]


def test_another_seed_gives_other_weights(run, expected):
    run.in_process(seed=1)
    assert run.result[0] != expected[0]


@pytest.mark.slow
def test_two_launchers_give_the_same_weights(run, expected):
    with socket.create_server(("127.0.0.1", 0)) as unused:
        port = unused.getsockname()[1]
    torchrun = ["-m", "torch.distributed.run", "--nnodes=2", "--nproc-per-node=1"]
    torchrun += ["--master-addr=127.0.0.1", f"--master-port={port}"]
    environment = ELSEWHERE | {"GLOO_SOCKET_IFNAME": socket.if_nameindex()[0][1]}
    nodes = [run.start(launcher=[*torchrun, f"--node-rank={n}"], env=environment) for n in (0, 1)]
    assert [node.wait(600) for node in nodes] == [0, 0], run.errors
    assert run.result == expected and (run.out / "policy.pt").exists()


@pytest.mark.slow
def test_a_killed_worker_is_reported_and_changes_nothing(run, expected):
    launcher = run.start("--workers", "2")
    run.wait_for(run.checkpoints)
    os.kill(run.worker_pid(1), signal.SIGKILL)
    assert launcher.wait(600) == 0, run.errors
    assert "worker rank 1 was killed by SIGKILL" in run.errors
    assert "| worker 1 of 2 started" in run.errors and "resumed from step" in run.errors
    assert run.result == expected


def test_a_killed_run_leaves_no_worker_and_resumes_on_fewer(run, expected, has_ended):
    launcher = run.start("--workers", "2")
    run.wait_for(run.checkpoints)
    launcher.kill()
    assert has_ended(run.worker_pid(0)) and has_ended(run.worker_pid(1))
    assert not (run.out / "network.pt").exists()
    run.finish("--workers", "1")
    assert "resumed from step" in run.errors and run.result == expected

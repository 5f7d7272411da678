"""Threads, a Dask cluster, Ctrl-C and a memory cap."""

import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import joblib
import numpy as np
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_array_equal
from oracles import random_graphs
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import cross_val_score
from threadpoolctl import threadpool_info, threadpool_limits

from graphot import (
    FGW,
    EnvironmentTransport,
    Frobenius,
    Graph,
    GraphKMeans,
    GraphPCA,
    GraphRegressor,
    Metric,
    NeuralGraphRegressor,
    graphs_from_signals,
    pairwise_distances,
)
from graphot.datasets import make_block_models
from graphot.inference import (
    ConformalRegressor,
    change_point,
    edge_effects,
    node_effects,
    permutation_test,
)
from graphot.runtime.resources import one_blas_thread

X, GRAPHS = np.random.default_rng(0).normal(size=(150, 2)), random_graphs(0, 150, 20)
BLOCKS = make_block_models(40, n_nodes=(15, 20), random_state=0)
posix = pytest.mark.skipif(sys.platform == "win32", reason="needs signals")


class Watched(Metric):
    """Notes in a folder each time that it is unpickled, and where it runs. It can kill once."""

    def __init__(self, folder, fatal_call=None):
        self.folder, self.fatal_call = folder, fatal_call

    def __setstate__(self, state):
        self.__dict__.update(state)
        with (self.folder / f"loads {os.getpid()}").open("a") as file:
            file.write("x")

    def squared_distance(self, a, b):
        self.calls_ = getattr(self, "calls_", 0) + 1
        if self.calls_ == self.fatal_call and not (self.folder / "killed").exists():
            (self.folder / "killed").touch()
            os._exit(1)
        if self.calls_ % 50 == 1:
            name = f"ran {os.getpid()} {threading.get_ident()} {max(blas_threads())}"
            (self.folder / name).touch()
        return float(((a.adjacency - b.adjacency) ** 2).sum())

    def average(self, graphs, weights, n_nodes):
        self.squared_distance(*graphs[:2])
        return Frobenius().barycenter(graphs, weights).graph

    def noted(self, word):
        return [path.name.split()[1:] for path in Path(self.folder).glob(f"{word} *")]


@pytest.fixture(scope="module")
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(host="127.0.0.1", **options) as cluster, Client(cluster) as client:
        yield client


def kinds_and_questions():
    rng = np.random.default_rng(0)
    scans = graphs_from_signals(rng.normal(size=(150, 30, 8)))
    flows = [Graph(each, directed=True) for each in rng.poisson(3, (150, 6, 6))]
    sides = [*map(Graph.from_biadjacency, rng.poisson(3, (150, 4, 5)))]
    cases = [("auto", flows), ("bures", flows), ("frobenius", sides), ("fgw", flows)]
    for metric, graphs in [*cases, ("covariance_bures", scans), ("log_euclidean", scans)]:
        yield [g.adjacency for g in GraphRegressor(metric).fit(X, graphs).predict(X[:20])]
    yield GraphPCA(3).fit(BLOCKS.graphs).transform(BLOCKS.graphs)
    yield GraphKMeans(3, random_state=0).fit(BLOCKS.graphs).labels_
    options = {"blocks": np.arange(150) // 3, "random_state": 0}
    yield edge_effects(GraphRegressor(), X, scans, 0, correction="network", **options).qvalue
    yield node_effects(GraphRegressor(), X, flows, 0, correction="family", **options).qvalue
    yield change_point(flows, "edges", random_state=0).null
    yield ConformalRegressor(GraphRegressor(), random_state=0).fit(X, sides).radius(X[:5])


def every_kind_of_work():
    bures, ridge = GraphRegressor("bures", "forest"), GraphRegressor("fgw", "kernel_ridge")
    ranker = GraphRegressor(EnvironmentTransport(), "global").fit(BLOCKS.X, BLOCKS.graphs)
    neural = NeuralGraphRegressor(2, max_epochs=1, random_state=0).fit(BLOCKS.X, BLOCKS.graphs)
    pool = make_block_models(150, n_nodes=(10, 12), random_state=1).graphs
    return [
        [graph.adjacency for graph in bures.fit(X, GRAPHS).predict(X[:40])],
        [g.adjacency for g in ridge.fit(BLOCKS.X, BLOCKS.graphs).predict([2, 3, 4], n_nodes=9)],
        [g.adjacency for g in neural.predict(np.linspace(1, 5, 130), n_nodes=9)],
        pairwise_distances(GRAPHS),
        *kinds_and_questions(),
        pairwise_distances(random_graphs(1, 1500, 10), metric="frobenius"),
        ridge.candidate_scores([1.5, 4], pool[:20]),
        ranker.candidate_scores([1.5, 4], pool),
        permutation_test(GraphRegressor("frobenius", "global"), X, GRAPHS, random_state=0).null,
        edge_effects(
            GraphRegressor("power", "global"), X, GRAPHS, 0, n_bootstrap=10, random_state=0
        ).low,
    ]


def test_threads_processes_and_a_cluster_give_the_results_of_one_thread(client):
    expected = every_kind_of_work()
    for config in ({"n_jobs": 2}, {"backend": "loky", "n_jobs": 2}, {"backend": "dask"}):
        with joblib.parallel_config(**config):
            for found, wanted in zip(every_kind_of_work(), expected, strict=True):
                assert_array_equal(found, wanted)


def test_the_fitted_state_reaches_each_worker_once(client, tmp_path):
    metric, graphs = Watched(tmp_path), random_graphs(0, 4000, 2)
    model = GraphRegressor(metric, "global").fit(np.arange(4000), graphs)
    with joblib.parallel_config(backend="dask"):
        model.predict(np.arange(12))
    workers = {pid for pid, *_ in metric.noted("ran")}
    assert len(workers) == 2 and str(os.getpid()) not in workers
    assert [(tmp_path / f"loads {pid}").read_text() for pid in workers] == ["x", "x"]


@pytest.mark.parametrize("fatal_call", [1, 1500])
def test_a_worker_may_die(client, tmp_path, fatal_call):
    client.wait_for_workers(2)
    expected = pairwise_distances(GRAPHS, metric=Watched(tmp_path))
    with joblib.parallel_config(backend="dask"):
        found = pairwise_distances(GRAPHS, metric=Watched(tmp_path, fatal_call))
    assert (tmp_path / "killed").exists()
    assert_array_equal(found, expected)


def test_errors_and_warnings_come_home(client):
    with joblib.parallel_config(backend="dask"):
        with pytest.warns(ConvergenceWarning, match="max_iter=1"):
            pairwise_distances(BLOCKS.graphs, metric=FGW(max_iter=1, tol=0))
        with pytest.raises(ValueError, match="keeps the graphs' own 20 nodes"):
            GraphRegressor("bures", "global").fit(X, GRAPHS).predict(X, n_nodes=3)


def test_cross_validation_runs_on_a_cluster(client):
    expected = cross_val_score(GraphRegressor("bures", "global"), X, GRAPHS, cv=3)
    with joblib.parallel_config(backend="dask"):
        assert_array_equal(
            cross_val_score(GraphRegressor("bures", "global"), X, GRAPHS, cv=3), expected
        )


def blas_threads():
    return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}


@pytest.fixture
def two_blas_threads():
    """As on a user's machine. A limit set by a thread that has ended belongs to no one."""
    with ThreadPoolExecutor(1) as brief:
        limit = brief.submit(threadpool_limits, 2, "blas").result()
    yield
    with limit:
        pass


@pytest.mark.parametrize("outer", [1, 2])
def test_threads_never_outnumber_the_cores(tmp_path, outer, two_blas_threads):
    metric = Watched(tmp_path)
    job = joblib.delayed(pairwise_distances)(GRAPHS[:60], metric=metric, n_jobs=4 * os.cpu_count())
    joblib.Parallel(outer, prefer="threads")([job] * outer)
    ran = metric.noted("ran")
    assert 0 < len(ran) <= (2 if outer == 2 else joblib.cpu_count())
    assert {blas for *_, blas in ran} == {"1"} and blas_threads() == {2}


def test_the_last_thread_to_leave_gives_blas_its_threads_back(two_blas_threads):
    inner = one_blas_thread()
    with ThreadPoolExecutor(1) as other:
        with one_blas_thread():
            other.submit(inner.__enter__).result()
        assert blas_threads() == {1}
        other.submit(inner.__exit__, None, None, None).result()
        assert blas_threads() == {2}


def test_freshly_compiled_and_cached_code_agree(tmp_path):
    code = (
        "import graphot; graphs = graphot.datasets.make_block_models(40, random_state=0).graphs;"
        "print(graphot.pairwise_distances(graphs, metric='fgw').sum().hex())"
    )
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    fresh, cached = (
        subprocess.check_output([sys.executable, "-c", code], env=environment) for _ in range(2)
    )
    assert fresh == cached and any(tmp_path.rglob("*.nbc"))


LONG_CALLS = """
import sys, time, numpy as np, graphot
from graphot.datasets import make_block_models
def call(n, count):
    graphs = make_block_models(count, n_nodes=(n, n), random_state=0).graphs
    return lambda: {}
call(20, 3)()
long = call({})
print("ready", flush=True)
try:
    long()
except KeyboardInterrupt:
    time.sleep({})
    before = time.process_time()
    time.sleep(0.3)
    print("idle" if time.process_time() - before < 0.05 else "busy")
"""


@posix
@pytest.mark.parametrize(
    ("call", "size", "grace"),
    [
        ("graphot.pairwise_distances(graphs * 99, metric='fgw')", "20, 200", 0),
        ("graphot.distance(*graphs[:2], graphot.FGW(n_starts=9999 if n > 20 else 1))", "600, 2", 0),
        (
            "graphot.GraphRegressor(graphot.FGW(n_starts=n // 9), 'global', n_jobs=2)"
            ".fit(range(count), graphs).predict([0, 1, 2])",
            "300, 30",
            3,
        ),
    ],
    ids=["many pairs", "one long pair", "long predictions on threads"],
)
def test_ctrl_c_stops_the_work(call, size, grace):
    """Each call would take many minutes."""
    script = [sys.executable, "-c", LONG_CALLS.format(call, size, grace)]
    with subprocess.Popen(
        script,
        stdout=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            assert process.stdout.readline() == "ready\n"
            time.sleep(2)
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=60)[0] == "idle\n"
        finally:
            process.kill()


CAPPED = """
import resource, numpy as np, pandas as pd, psutil, scipy.sparse, graphot
from graphot import Graph, GraphRegressor, inference
edge, large = Graph(1 - np.eye(2)), Graph(1 - np.eye(1000))
x, rows = np.arange(100_000), pd.DataFrame({"day": range(3000), "source": 0, "target": range(3000)})
small = GraphRegressor("frobenius", "global").fit([0, 1], [large] * 2)
relaxed, tall = GraphRegressor("fgw", "global").fit([0, 1], [edge] * 2), np.arange(30_000)
jobs = {
    "a graph": lambda: Graph(scipy.sparse.eye_array(19_000)),
    "a table": lambda: graphot.graphs_from_edges(rows, "day"),
    "sparse graphs": lambda: graphot.barycenter([scipy.sparse.eye_array(2000)] * 100),
    "distances": lambda: graphot.pairwise_distances([edge] * 100_000),
    "fit": lambda: GraphRegressor("bures", "global").fit(x[:1000], [large] * 1000),
    "entropic fit": lambda: GraphRegressor("entropic_bures").fit(x[:1000], [large] * 1000),
    "fgw fit": lambda: GraphRegressor("fgw", "global").fit(x[:1000], [large] * 1000),
    "subtrees": lambda: graphot.barycenter([large] * 1000, metric=graphot.SubtreeCounts()),
    "predictions": lambda: small.predict(x),
    "fgw size": lambda: relaxed.predict([0], n_nodes=9000),
    "kernel": lambda: graphot.KernelRidgeWeights(max_exact=10**6).fit(x),
    "tanimoto": lambda: graphot.tanimoto_kernel(np.ones((100_000, 2))),
    "global weights": lambda: graphot.GlobalWeights().fit(tall).transform(tall),
    "local weights": lambda: graphot.LocalWeights().fit(tall).transform(tall),
    "candidates": lambda: small.rank(x, [large] * 10_000),
    "test": lambda: inference.change_point([edge] * 100_000),
    "block models": lambda: graphot.datasets.make_block_models(10_000, n_nodes=(900, 900)),
}
cap = psutil.Process().memory_info().vms + 10**9
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
for name, job in jobs.items():
    try:
        job()
        print(name, "ran")
    except MemoryError as error:
        print(name, "refused" if "would need" in str(error) else error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs an address-space limit")
def test_work_beyond_a_memory_cap_is_refused_with_its_size():
    done = subprocess.run([sys.executable, "-c", CAPPED], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    lines = done.stdout.splitlines()
    assert len(lines) == 17 and [line for line in lines if not line.endswith("refused")] == []


def test_the_package_runs_without_the_compiler():
    code = "import graphot; assert graphot.distance([[0, 1], [1, 0]], [[0, 0]] * 2, 'power') > 1"
    subprocess.run(
        [sys.executable, "-c", code], env=os.environ | {"NUMBA_DISABLE_JIT": "1"}, check=True
    )

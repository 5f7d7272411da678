"""Tests and intervals on studies with unequal spread, sparse counts, subjects and time."""

import itertools
import tracemalloc

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.signal import lfilter
from sklearn.compose import make_column_transformer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from graphot import Graph, GraphRegressor, NeuralGraphRegressor, graphs_from_signals
from graphot.inference import (
    ConformalRegressor,
    change_point,
    edge_effects,
    frechet_anova,
    influences,
    node_effects,
    permutation_test,
    residuals,
)

MODEL = GraphRegressor()


def graphs_of(edges, index=None):
    size = int(np.ceil((2 * edges.shape[1]) ** 0.5))
    stack = np.zeros((len(edges), size, size))
    stack[:, *np.triu_indices(size, 1)] = edges
    return pd.Series([Graph.unchecked(each + each.T) for each in stack], index)


def unequal_spread(rng):
    x = np.arange(60) < 10
    return x, graphs_of(rng.normal(size=(60, 45)) * (1 + 0.5 * x[:, None])), {}


def sparse_counts(rng):
    return np.arange(120) < 12, graphs_of(rng.poisson(0.2, (120, 78))), {}


def few_flags(rng):
    return np.arange(8) < 4, graphs_of(rng.integers(0, 2, (8, 300))), {}


def subjects(rng):
    subject = np.repeat(np.arange(20), [4] * 10 + [3] * 10)
    edges = rng.normal(size=(20, 15))[subject] + 0.3 * rng.normal(size=(70, 15))
    return subject >= 10, graphs_of(edges), {"blocks": subject}


def rare_species(rng):
    site = np.repeat(np.arange(12), 7)
    return (
        site < 6,
        graphs_of(rng.poisson(3 * (rng.random((12, 45)) < 0.4)[site])),
        {"blocks": site},
    )


def three_sites(rng):
    site = np.arange(45) % 3
    edges = 3 * rng.normal(size=(3, 15))[site] + rng.normal(size=(45, 15))
    return site + rng.normal(size=45), graphs_of(edges), {"blocks": site}


def shuffled_series(rng):
    edges, order = (
        lfilter([1], [1, -0.7], rng.normal(size=(120, 15)), axis=0)[40:],
        rng.permutation(80),
    )
    return order, graphs_of(edges[order], pd.date_range("2024", periods=80)[order]), {}


@pytest.mark.parametrize(
    "design",
    [
        unequal_spread,
        sparse_counts,
        few_flags,
        subjects,
        rare_species,
        three_sites,
        shuffled_series,
    ],
)
def test_false_alarms_are_rare(design):
    alarms = []
    for seed in range(120):
        x, graphs, options = design(np.random.default_rng(seed))
        options |= {"random_state": seed}
        whole = permutation_test(MODEL, x, graphs, n_permutations=99, **options).pvalue <= 0.05
        tables = [
            edge_effects(MODEL, x, graphs, 0, correction=c, n_bootstrap=199, **options)
            for c in ("fdr", "network")
        ]
        alarms.append([whole, *(table.significant.any() for table in tables)])
    assert np.mean(alarms, axis=0).max() <= 0.125


def test_time_is_found_wherever_it_is():
    x, graphs, _ = shuffled_series(np.random.default_rng(0))
    plain, days = graphs.reset_index(drop=True), graphs.index

    def pvalue(X, graphs, **options):
        return permutation_test(MODEL, X, graphs, random_state=0, **options).pvalue

    assert {
        pvalue(pd.DataFrame({"day": days}), plain),
        pvalue(pd.DataFrame({"when": days.strftime("%Y/%m/%d")}), plain),
        pvalue(pd.DataFrame({"Year": x}), plain),
        pvalue(pd.DataFrame({"t": x}), plain, time="t"),
        pvalue(x, plain, time=days),
        pvalue(x, graphs.to_period("D")),
    } == {pvalue(x, graphs)}
    assert pvalue(x, graphs, time=None) == pvalue(x, plain) == 0.001 < 0.05 < pvalue(x, graphs)
    assert "near in time" in permutation_test(MODEL, x, graphs).assumptions


def test_blocks_keep_their_power():
    x, graphs, options = subjects(np.random.default_rng(0))
    heavier = [graph.adjacency + 2 * flag for graph, flag in zip(graphs, x, strict=True)]
    assert permutation_test(MODEL, x, heavier, random_state=0, **options).pvalue < 0.01
    assert frechet_anova(heavier, x, "edges", random_state=0, **options).pvalue < 0.01


def test_a_covariate_within_sites_is_found(dataset):
    insects = dataset("pollinators")
    test = permutation_test(
        MODEL, insects.X[["round"]], insects.graphs, blocks=insects.covariates.site, random_state=0
    )
    assert test.pvalue < 0.02


@pytest.mark.parametrize("weights", ["forest", "kernel_ridge", "learned"])
def test_a_curved_confounder_is_taken_out(weights):
    pvalues = []
    for seed in range(40):
        rng = np.random.default_rng(seed)
        z = rng.uniform(-2, 2, 80)
        X, graphs = (
            np.c_[z**2 + rng.normal(size=80), z],
            graphs_of(z[:, None] ** 2 + rng.normal(size=(80, 10))),
        )
        model = GraphRegressor(weights=weights)
        pvalues.append(
            permutation_test(
                model, X, graphs, covariates=0, n_permutations=99, random_state=seed
            ).pvalue
        )
    assert np.mean(np.array(pvalues) <= 0.05) <= 0.125


@pytest.mark.parametrize("test", ["whole", edge_effects, node_effects])
def test_hopeless_designs_are_refused(test):
    def run(X, **options):
        graphs = graphs_of(np.random.default_rng(0).normal(size=(20, 6)))
        if test == "whole":
            return permutation_test(MODEL, pd.DataFrame(X), graphs, covariates="x", **options)
        return test(MODEL, pd.DataFrame(X), graphs, "x", **options)

    steps = np.arange(20)
    for X, options, message in [
        ({"x": steps == 7}, {}, r"graphs\['7'\] apart"),
        (
            {"x": np.where(steps == 7, "c", np.where(steps % 2, "a", "b"))},
            {},
            "only one in a group",
        ),
        ({"x": steps < 4}, {"blocks": steps // 4}, "the block of"),
        ({"x": np.sin(steps), "fahrenheit": 32 + 1.8 * np.sin(steps)}, {}, "determined by"),
        ({"x": steps % 2}, {"strata": steps % 2}, "determined by"),
        ({"x": np.ones(20)}, {}, "constant"),
        ({"x": steps % 2, "name": [f"mouse {chr(65 + i)}" for i in steps]}, {}, "too few"),
    ]:
        with pytest.raises(ValueError, match=message):
            run(X, **options)


def test_errors_are_welchs_or_the_pooled_one():
    x, edges = np.arange(40) < 10, np.random.default_rng(0).normal(size=(40, 6))
    edges[x, :3] *= 3
    edges[x, 3:] /= 3
    found = edge_effects(MODEL, x, graphs_of(edges), 0).sort_values(["source", "target"])
    pooled, welch = (stats.ttest_ind(edges[x], edges[~x], equal_var=each) for each in (True, False))
    assert_allclose(found.pvalue[3:], pooled.pvalue[3:])
    assert_allclose(found.pvalue[:3], welch.pvalue[:3], atol=0.02)


@pytest.mark.parametrize("correction", ["fdr", "family"])
def test_one_strong_edge_among_thousands_is_found(correction):
    x, edges = np.arange(40) % 2, np.random.default_rng(0).normal(size=(40, 4950))
    edges[:, 0] += 2.5 * x
    found = edge_effects(MODEL, x, graphs_of(edges), 0, correction=correction, random_state=0)
    assert found.query("significant")[["source", "target"]].to_numpy().tolist() == [[0, 1]]


def test_a_weak_subnetwork_is_found_whole():
    rng = np.random.default_rng(0)
    X, noise = (
        pd.DataFrame({"x": np.arange(60) % 2, "age": rng.normal(size=60)}),
        rng.normal(size=(60, 40, 40)),
    )
    noise[:, :8, :8] += 0.45 * X.x.to_numpy()[:, None, None]
    graphs = (noise + noise.mT + X.age.to_numpy()[:, None, None]) * (1 - np.eye(40))
    found = edge_effects(MODEL, X, graphs, "x", correction="network", random_state=0)
    best, gains = found[found.significant], found.query("pvalue < 0.01 and effect > 0")
    assert set(best.component) == {1} and (best.target < 8).sum() >= 8
    largest = max(nx.connected_components(nx.from_pandas_edgelist(gains)), key=len)
    assert {*best.source, *best.target} <= largest


def test_the_diagonal_of_a_correlation_is_no_edge():
    rng = np.random.default_rng(0)
    graphs = graphs_from_signals(rng.normal(size=(20, 50, 5)))
    table = edge_effects(MODEL, rng.normal(size=20), graphs, 0, random_state=0)
    assert len(table) == 10 and (table.source != table.target).all()


def test_node_effects_sum_the_edges():
    rng = np.random.default_rng(0)
    x, graphs = rng.normal(size=30), rng.random((30, 4, 4))
    strengths = graphs.sum(axis=1) + graphs.sum(axis=2) - graphs.diagonal(axis1=1, axis2=2)
    found = node_effects(MODEL, x, graphs, 0).sort_values("node")
    assert_allclose(found.effect, np.polyfit(x, strengths, 1)[0])


def test_memory_does_not_grow_with_the_resamples():
    x, graphs, peaks = (
        np.arange(20) % 2,
        graphs_of(np.random.default_rng(0).normal(size=(20, 4950))),
        [],
    )
    for count, correction in itertools.product((500, 5000), ("family", "network")):
        tracemalloc.start()
        edge_effects(MODEL, x, graphs, 0, correction=correction, n_bootstrap=count)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert max(peaks[2:]) < 1.3 * max(peaks[:2])


def test_pipelines_and_searches_give_the_bare_answers():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"age": rng.normal(50, 9, 60), "site": rng.choice(list("abc"), 60)})
    graphs, bare = (
        graphs_of(9 + rng.normal(size=(60, 6)) + 0.02 * X[["age"]].to_numpy()),
        GraphRegressor("edges", "global"),
    )
    steps = make_column_transformer((StandardScaler(), ["age"]), (OneHotEncoder(), ["site"]))
    pipeline = make_pipeline(steps, bare).fit(X, graphs)
    search = GridSearchCV(pipeline, {"graphregressor__n_jobs": [1]}, cv=2).fit(X, graphs)

    def answers(model):
        balls = ConformalRegressor(model, 0.8, 0)
        return np.hstack([
            permutation_test(model, X, graphs, covariates="age", random_state=0).statistic,
            *(edge_effects(model, X, graphs, name).pvalue for name in X),
            residuals(model, X, graphs, blocks=2),
            influences(model, X[:1]).weight,
            balls.fit(X, graphs, blocks=2).radius(X[:1]),
            balls.calibrate(X[:30], graphs[:30]).radius(X[:1]),
        ])  # fmt: skip

    expected = answers(GraphRegressor("edges", "global").fit(X, graphs))
    assert_allclose(answers(pipeline), expected, atol=1e-9)
    assert_allclose(answers(search), expected, atol=1e-9)
    assert 0 < permutation_test(NeuralGraphRegressor(), X[:20], graphs[:20]).pvalue <= 1


def test_one_wild_graph_does_not_move_the_change_point():
    edges = np.random.default_rng(0).normal(10, 1, (100, 15))
    edges[50:] += 0.8
    edges[7] *= 5
    found = change_point(graphs_of(edges), "edges", random_state=0)
    assert abs(found.index - 50) <= 2 and found.pvalue < 0.01


@pytest.mark.parametrize("named", [False, True])
def test_balls_cover_new_subjects(named):
    covered, subject = [], np.repeat(np.arange(70), [4] * 30 + [1] * 40)
    for seed in range(25):
        rng = np.random.default_rng(seed)
        age = rng.uniform(20, 70, 70)[subject] + named * 0.01 * rng.normal(size=160)
        graphs = graphs_of(rng.normal(size=(70, 15))[subject] + 0.1 * rng.normal(size=(160, 15)))
        balls = ConformalRegressor(GraphRegressor(weights="kernel_ridge"), 0.9, seed)
        balls.fit(age[:120], graphs[:120], blocks=subject[:120] if named else None)
        covered.append(balls.contains(age[120:], graphs[120:]).mean())
    assert np.mean(covered) > 0.87


def test_balls_on_a_series_are_calibrated_forward():
    covered, days = [], pd.date_range("2024", periods=66)
    for seed in range(10):
        graphs = graphs_of(np.random.default_rng(seed).normal(size=(66, 15)).cumsum(axis=0), days)
        X = days.to_frame()
        balls = ConformalRegressor(MODEL, random_state=0).fit(X[:60], graphs[:60])
        covered.append(balls.contains(X[60:65], graphs[60:65]).mean())
    assert np.mean(covered) > 0.8

"""Inference against direct formulas, scikit-learn and small simulations."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles import laplacian, random_graphs
from sklearn.linear_model import LinearRegression
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import LeaveOneOut, cross_val_predict

from graphot import BuresWasserstein, GraphRegressor, KernelRidgeWeights, distance
from graphot.inference import (
    ConformalRegressor,
    change_point,
    edge_effects,
    frechet_anova,
    influences,
    interpolate,
    permutation_test,
    residuals,
)

FLAT = GraphRegressor("frobenius", "global")


def points(graphs):
    return laplacian(graphs).reshape(len(graphs), -1)


def squares(vectors, centre):
    return ((vectors - centre.mean(axis=0)) ** 2).sum(axis=1)


def test_anova_is_the_formula_of_dubey_and_muller():
    graphs, groups = random_graphs(0, 21, 4), np.repeat([0, 1, 2], [5, 7, 9])
    vectors = points(graphs)
    own = [squares(vectors[groups == j], vectors[groups == j]) for j in range(3)]
    share, V, s2 = (
        np.array([f(each) for each in own]) for f in (lambda each: len(each) / 21, np.mean, np.var)
    )
    F = squares(vectors, vectors).mean() - share @ V
    U = sum(
        share[i] * share[j] * (V[i] - V[j]) ** 2 / (s2[i] * s2[j])
        for j in range(3)
        for i in range(j)
    )
    expected = 21 * U / (share / s2).sum() + 21 * F**2 / (share**2 @ s2)
    assert frechet_anova(graphs, groups, "frobenius").statistic == pytest.approx(expected)


def test_change_point_is_the_formula_of_dubey_and_muller():
    graphs = random_graphs(1, 20, 4, spread=0.2)  # none so far out that it is pulled in
    vectors, found = points(graphs), change_point(graphs, "frobenius")
    for k in range(2, 19):
        a, b = vectors[:k], vectors[k:]
        V1, V2, V1c, V2c = (squares(x, y).mean() for x, y in [(a, a), (b, b), (a, b), (b, a)])
        score = k * (1 - k / 20) * ((V1 - V2) ** 2 + (V1c - V1 + V2c - V2) ** 2)
        assert found.scores[k] == pytest.approx(score / squares(vectors, vectors).var())


def test_the_partial_statistic_is_the_partial_r2():
    X, graphs = np.random.default_rng(0).normal(size=(25, 3)), random_graphs(0, 25, 4)
    y = points(graphs)
    full, reduced = (
        ((y - LinearRegression().fit(x, y).predict(x)) ** 2).sum() for x in (X, X[:, 1:])
    )
    assert permutation_test(FLAT, X, graphs, covariates=0).statistic == pytest.approx(
        1 - full / reduced
    )


@pytest.mark.parametrize("weights", ["global", "local", "kernel_ridge", "forest"])
def test_every_rule_gives_a_valid_test(weights):
    model, x = GraphRegressor("frobenius", weights), np.linspace(-1, 1, 24)
    null = [
        permutation_test(
            model, x, random_graphs(s, 24, 4), n_permutations=19, random_state=s
        ).pvalue
        for s in range(40)
    ]
    assert 0.35 < np.mean(null) < 0.7
    bowl = (1 + 3 * x**2)[:, None, None] * random_graphs(0, 24, 4, spread=0.2)
    assert (permutation_test(model, x, bowl, random_state=0).pvalue < 0.01) == (weights != "global")


def test_blocks_and_strata_repair_dependent_samples():
    subjects, visits, rates = np.arange(40) // 4, np.arange(40) % 4, []
    for seed in range(100):
        graphs = random_graphs(seed, 10, 4)[subjects] + 0.1 * random_graphs(seed + 500, 40, 4)
        trait, options = (
            np.random.default_rng(seed).normal(size=10)[subjects],
            {"n_permutations": 99, "random_state": seed},
        )
        rates.append(
            [
                permutation_test(FLAT, trait, graphs, **options).pvalue,
                permutation_test(FLAT, trait, graphs, blocks=subjects, **options).pvalue,
                permutation_test(FLAT, visits + trait, graphs, strata=subjects, **options).pvalue,
            ]
        )
    naive, blocked, within = np.mean(np.array(rates) <= 0.05, axis=0)
    assert naive > 0.4 and blocked < 0.12 and within < 0.12


def test_equal_graphs_are_never_significant_and_threads_change_nothing():
    same, groups = np.ones((12, 3, 3)), np.arange(12) % 2
    tests = [permutation_test(FLAT, groups, same), frechet_anova(same, groups), change_point(same)]
    assert [test.pvalue for test in tests] == [1, 1, 1]
    graphs = random_graphs(0, 12, 3)
    assert_array_equal(*(change_point(graphs, random_state=0, n_jobs=n).null for n in (1, 2)))


def test_mislabelled_groups_are_refused():
    graphs = pd.Series(list(random_graphs(0, 6, 3)), list("abcdef"))
    with pytest.raises(ValueError, match="different indexes"):
        frechet_anova(graphs, pd.Series([0, 0, 0, 1, 1, 1], list("fedcba")))
    with pytest.raises(ValueError, match="differ only in case"):
        frechet_anova(graphs, ["wt", "wt", "WT", "ko", "ko", "ko"])


def test_balls_cover_at_the_stated_rate():
    covered = []
    for seed in range(60):
        x, graphs = np.random.default_rng(seed).random(250), random_graphs(seed, 250, 3)
        count = 200 if seed % 2 else 47  # with and without a radius that varies
        covered.append(
            ConformalRegressor(FLAT, 0.9, seed)
            .fit(x[:count], graphs[:count])
            .contains(x[200:], graphs[200:])
        )
    assert 0.87 < np.mean(covered) < 0.93


def test_a_disconnected_graph_is_outside_every_bures_ball():
    graphs = random_graphs(0, 41, 4, spread=0.1)
    conformal = ConformalRegressor(GraphRegressor("bures", "global"), 0.8, 0).fit(
        np.arange(41), graphs
    )
    assert conformal.contains([5, 5], [conformal.predict([5])[0], np.zeros((4, 4))]).tolist() == [
        True,
        False,
    ]


def test_a_precomputed_kernel_is_split_correctly():
    X, graphs = np.random.default_rng(0).normal(size=(40, 2)), random_graphs(0, 40, 3)
    direct, matrix = (
        GraphRegressor("frobenius", KernelRidgeWeights(k)) for k in (rbf_kernel, "precomputed")
    )
    assert_allclose(residuals(direct, X, graphs), residuals(matrix, rbf_kernel(X), graphs))
    first, second = (
        ConformalRegressor(m, 0.8, 0).fit(x[:30, :30], graphs[:30]).predict(x[30:, :30])
        for m, x in [(direct, X), (matrix, rbf_kernel(X))]
    )
    assert_allclose([g.adjacency for g in first], [g.adjacency for g in second])


def test_effects_are_regression_coefficients():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"age": rng.normal(size=60), "site": rng.choice(list("abc"), 60)})
    graphs = 5 + random_graphs(0, 60, 3)
    slopes = LinearRegression().fit(pd.get_dummies(X, drop_first=True), graphs[:, 0, 2]).coef_
    found = pd.concat(edge_effects(FLAT, X, graphs, name, n_bootstrap=10) for name in X)
    found = found.query("source == 0 and target == 2").set_index("contrast").effect
    assert_allclose(found[["per unit", "b vs a", "c vs a"]], slopes)


@pytest.mark.parametrize("weights", ["local", "kernel_ridge", "forest"])
def test_effects_work_with_every_rule(weights):
    days, graphs = (
        pd.DataFrame({"day": pd.date_range("2020", periods=40)}),
        random_graphs(0, 40, 3, spread=0.1),
    )
    graphs[:, [0, 1], [1, 0]] += 0.1 * np.arange(40)[:, None]
    best = edge_effects(
        GraphRegressor("frobenius", weights), days, graphs, "day", n_bootstrap=10, random_state=0
    ).iloc[0]
    assert (best.source, best.target, best.contrast) == (0, 1, "per day") and abs(
        best.effect - 0.1
    ) < 0.02


def test_intervals_cover_and_false_discoveries_are_rare():
    tables = [
        edge_effects(
            FLAT,
            np.random.default_rng(s).normal(size=30),
            random_graphs(s + 99, 30, 6),
            0,
            n_bootstrap=40,
            random_state=s,
        )
        for s in range(40)
    ]
    assert 0.91 < np.mean([(t.low < 0) & (t.high > 0) for t in tables]) < 0.98
    assert np.mean([t.significant.any() for t in tables]) <= 0.125


def test_residuals_are_held_out():
    x, graphs = np.arange(12.0)[:, None], 5 + random_graphs(0, 12, 3)
    y = points(graphs)
    expected = np.linalg.norm(
        y - cross_val_predict(LinearRegression(), x, y, cv=LeaveOneOut()), axis=1
    )
    assert_allclose(residuals(FLAT, x, graphs, cv=12), expected)


def test_influences_are_the_largest_weights():
    found = influences(
        GraphRegressor("bures", "global").fit([2, 4, 6, 8], random_graphs(0, 4, 3)), [9], top=3
    )
    assert found.graph.tolist() == [3, 2, 0] and np.allclose(found.weight, [0.85, 0.45, -0.35])


@pytest.mark.parametrize("metric", ["frobenius", BuresWasserstein(allow_negative=True), "fgw"])
def test_interpolation_moves_at_constant_speed(metric):
    a = random_graphs(0, 1, 5)[0]
    b = a + 0.1 * random_graphs(1, 1, 5)[0]
    assert distance(a, interpolate(a, b, 0.3, metric), metric) == pytest.approx(
        0.3 * distance(a, b, metric), rel=1e-4
    )

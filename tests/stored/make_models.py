"""Writes a small saved model of each kind, with its answers. Run it once for each new format."""

import json
from pathlib import Path

import numpy as np
import pandas as pd

import graphot
from graphot import GraphRegressor, chem
from graphot.inference import ConformalRegressor
from graphot.models.storage import FORMAT

STEP = np.arange(30)
X = pd.DataFrame(
    {
        "day": pd.date_range("2020-03-20", periods=30, tz="Europe/Oslo"),
        "heat": np.sin(STEP * 1.7),
        "site": pd.Categorical(np.array(["b", "a", "c"])[STEP % 3]),
    }
)
GRAPHS = [
    graphot.Graph([[0, 2 + x, 1], [2 + x, 0, 1 + i / 9], [1, 1 + i / 9, 0]], nodes=["a", (1, 2), 3])
    for i, x in enumerate(X.heat + 0.1 * np.cos(STEP**2))
]
QUERIES = X[:3].assign(heat=[0.3, -0.6, 0.9])
SMILES = ["CCCO", "CCCN", "CCOC"]
SPECTRA = pd.DataFrame(
    {"mz": [[43.054], [43.054, 30.034], [45.033]], "intensity": [[1.0], [1.0, 2.0], [1.0]]}
).assign(precursor=[61.065, 60.081, 61.065])


def models():
    rules = ["learned", "global", "local", "kernel_ridge", graphot.ForestWeights(3)]
    metrics = ["edges", "bures", "power", "frobenius", "auto"]
    for metric, rule in zip(metrics, rules, strict=True):
        name = rule if isinstance(rule, str) else "forest"
        yield name, GraphRegressor(metric, rule).fit(X, GRAPHS)
    yield (
        "neural",
        graphot.NeuralGraphRegressor(2, max_epochs=2, random_state=0).fit(X[["heat"]], GRAPHS),
    )
    yield "conformal", ConformalRegressor(GraphRegressor(), 0.8, 0).fit(X, GRAPHS)
    yield "components", graphot.GraphPCA(2, "bures").fit(GRAPHS)
    yield "clusters", graphot.GraphKMeans(3, random_state=0).fit(GRAPHS)
    yield "identifier", chem.MetaboliteIdentifier().fit(SPECTRA, SMILES)


def answers(name, model):
    if name in ("components", "clusters"):
        return (
            (model.transform if name == "components" else model.predict)(GRAPHS[:6])
            .ravel()
            .tolist()
        )
    if name == "identifier":
        return np.ravel(model.candidate_scores(SPECTRA, SMILES)).tolist()
    queries = QUERIES[["heat"]] if name == "neural" else QUERIES
    found = np.sort([graph.adjacency.ravel() for graph in model.predict(queries)]).ravel()
    return [*found.tolist(), *(model.radius(queries).tolist() if name == "conformal" else [])]


if __name__ == "__main__":
    (folder := Path(__file__).parent / f"format-{FORMAT}").mkdir(exist_ok=True)
    expected = {}
    for name, model in models():
        model.save(folder / f"{name}.graphot")
        expected[name] = answers(name, model)
    (folder / "answers.json").write_text(json.dumps(expected) + "\n")

"""What users stored opens whole, and a model from another version says so."""

import io
import pickle
from pathlib import Path

import numpy as np
import pytest
from stored.make_graphs import examples

import graphot
from graphot import Graph, GraphRegressor, VersionWarning, chem
from graphot.inference import ConformalRegressor

FILES = sorted((Path(__file__).parent / "stored").glob("graphs-*.pkl"))


@pytest.mark.parametrize("file", FILES, ids=lambda file: file.name)
def test_stored_graphs_load_whole(file):
    stored = pickle.loads(file.read_bytes())
    assert stored == examples() == pickle.loads(pickle.dumps(stored))
    assert stored["full"].nodes == ("a", (1, 2), 3) and stored["full"].mass[1] == 0.5
    assert stored["molecule"].smiles == "CC(=O)O"
    assert not any(graph.adjacency.flags.writeable for graph in stored.values())


def test_a_pickled_graph_names_no_class_but_its_own():
    named = set()

    class Watching(pickle.Unpickler):
        def find_class(self, module, name):
            named.add(f"{module}.{name}")
            return super().find_class(module, name)

    Watching(io.BytesIO(pickle.dumps(examples()))).load()
    others = {name for name in named if not name.startswith("numpy.")}
    assert others == {"graphot.graph.Graph", "graphot.chem.molecules.Molecule"}


def test_a_graph_from_the_future_is_refused():
    state = Graph([[0]]).__getstate__()
    with pytest.raises(ValueError, match="newer graphot"):
        Graph.__new__(Graph).__setstate__(state | {"version": state["version"] + 1})


@pytest.mark.parametrize(
    "model",
    [
        GraphRegressor("frobenius", "global").fit([0, 1], [1 - np.eye(2)] * 2),
        graphot.NeuralGraphRegressor(),
        ConformalRegressor(None),
        chem.MetaboliteIdentifier(),
        graphot.BuresWasserstein(),
        graphot.LocalWeights(),
    ],
    ids=lambda model: type(model).__name__,
)
def test_a_model_warns_in_another_version(model, monkeypatch):
    pickled, version = pickle.dumps(model), graphot.__version__
    assert vars(pickle.loads(pickled)).keys() == vars(model).keys()
    monkeypatch.setattr(graphot, "__version__", "99.0")
    with pytest.warns(VersionWarning, match=f"pickled by graphot {version}.*99.0"):
        pickle.loads(pickled)

"""Saved models give the same answers, in this version and in later ones."""

import datetime
import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.sparse import csr_array
from sklearn.exceptions import NotFittedError
from sklearn.metrics.pairwise import rbf_kernel
from stored.make_models import GRAPHS, QUERIES, X, answers, models

import graphot
from graphot import GraphRegressor, KernelRidgeWeights, NeuralGraphRegressor, chem, load
from graphot.solvers.scaling import LandmarkScaling

STORED = sorted((Path(__file__).parent / "stored").glob("format-*/*.graphot"))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model"


@pytest.mark.parametrize("file", STORED, ids=lambda file: f"{file.parent.name}/{file.stem}")
def test_stored_models_give_their_answers(file):
    expected = json.loads((file.parent / "answers.json").read_text())[file.stem]
    assert_allclose(answers(file.stem, load(file)), expected, rtol=1e-5, atol=1e-8)


def test_every_model_comes_back_without_tuning(path, monkeypatch):
    fitted = list(models())
    assert {name for name, _ in fitted} <= {file.stem for file in STORED}
    monkeypatch.delattr(LandmarkScaling, "__init__")
    monkeypatch.delattr(pickle, "loads")
    for name, model in fitted:
        model.save(path)
        load(path).save(path)
        assert answers(name, back := load(path)) == answers(name, model)
        assert repr(back) == repr(model) and vars(back).keys() == vars(model).keys()


@pytest.mark.parametrize(
    "column",
    [
        pd.cut(X.heat, 3),
        X.day.dt.date,
        X.day.dt.tz_localize(None).dt.to_period("D"),
        X.day.dt.tz_convert("dateutil/Asia/Tokyo"),
        X.day.dt.tz_convert(datetime.timezone(datetime.timedelta(hours=2))),
        X.day - X.day[0],
        X.site.astype("string").mask(X.heat > 0.9),
        (10 * X.heat).round().astype("Int64").mask(X.heat > 0.9),
        (X.heat > 0).astype("boolean").mask(X.heat > 0.9),
        X.heat.astype(str),
        pd.Series([(1, "a"), (2, "b")] * 15),
    ],
    ids=lambda column: str(column.dtype),
)
def test_any_column_and_index_come_back(column, path):
    table = pd.DataFrame({("any", 1): column, 7: X.heat}).set_index([X.day, X.site])
    model = GraphRegressor().fit(table, pd.Series(GRAPHS, table.index))
    model.save(path)
    assert (back := load(path)).predict(table) == model.predict(table)
    assert back.graphs_ == GRAPHS and back.graphs_.labels.equals(table.index)
    assert back.weights_.relevance_.equals(model.weights_.relevance_)


@pytest.mark.parametrize(
    "rule",
    [
        KernelRidgeWeights("tanimoto"),
        KernelRidgeWeights(graphot.tanimoto_kernel),
        "auto",
        graphot.ForestWeights(5, random_state=None),
    ],
    ids=["named", "function", "auto", "forest"],
)
def test_molecules_and_sparse_inputs(rule, path):
    smiles = ["CCO", "CCN", "c1ccccc1", "CC(=O)O", "CCCC"]
    inputs, molecules = csr_array(chem.fingerprints(smiles)), [*map(chem.from_smiles, smiles)]
    model = GraphRegressor(weights=rule).fit(inputs, molecules)
    model.save(path)
    assert load(path).predict(inputs) == model.predict(inputs) and load(path).graphs_ == molecules


def test_code_of_ones_own_is_asked_for(path):
    class Doubled(graphot.Edges):
        pass

    x, network = X[["heat"]].to_numpy(), torch.nn.Linear(1, 2).bfloat16()
    for model, own in [
        (GraphRegressor("edges", KernelRidgeWeights(rbf_kernel)), {"kernel": rbf_kernel}),
        (GraphRegressor(Doubled()), {"metric": Doubled()}),
        (NeuralGraphRegressor(2, network=network, max_epochs=1), {"network": network}),
    ]:
        model.fit(x, GRAPHS).save(path)
        with pytest.raises(ValueError, match=rf"load\(path, {next(iter(own))}=\.\.\.\)"):
            load(path)
        assert load(path, **own).predict(x) == model.predict(x)


def test_a_failed_save_leaves_the_old_file(path, monkeypatch):
    class Own(graphot.GlobalWeights):
        pass

    def full_disk(file, **arrays):
        file.write(b"PK")
        raise OSError("No space left on device")

    path.write_text("old")
    with pytest.raises(NotFittedError):
        GraphRegressor().save(path)
    with pytest.raises(TypeError, match="holds a Own"):
        GraphRegressor(weights=Own()).fit(X, GRAPHS).save(path)
    monkeypatch.setattr(np, "savez_compressed", full_disk)
    with pytest.raises(OSError, match="No space"):
        GraphRegressor().fit(X, GRAPHS).save(path)
    assert path.read_text() == "old" and list(path.parent.iterdir()) == [path]


@given(st.floats(0, 0.9999), st.booleans())
def test_damage_is_named_or_harmless(tmp_path_factory, place, cut):
    file = next(each for each in STORED if each.stem == "learned")
    data, path = bytearray(file.read_bytes()), tmp_path_factory.mktemp("damaged") / "model"
    data[at := int(place * len(data))] ^= 0x55
    path.write_bytes(data[:at] if cut else data)
    try:
        model = load(path)
    except ValueError as error:
        assert "is damaged" in str(error)
    else:
        assert model.predict(QUERIES) == load(file).predict(QUERIES)


def test_no_single_damaged_byte_gives_a_raw_error(path):
    data = next(each for each in STORED if each.stem == "clusters").read_bytes()
    for at in range(len(data)):
        path.write_bytes(data[:at] + bytes([data[at] ^ 0x55]) + data[at + 1 :])
        try:
            assert len(load(path).cluster_centers_) == 3
        except ValueError as error:
            assert "is damaged" in str(error)


def test_newer_files_and_pickles_are_refused(path, monkeypatch):
    model = GraphRegressor().fit(X, GRAPHS)
    with monkeypatch.context() as patch:
        patch.setattr("graphot.models.storage.FORMAT", 99)
        model.save(path)
    with pytest.raises(ValueError, match=r"newer graphot.*format 99"):
        load(path)
    path.write_bytes(pickle.dumps(model))
    with pytest.raises(ValueError, match="not written by"):
        load(path)


def test_a_layer_takes_the_state_of_another():
    one, other = (
        graphot.BarycenterLayer([s * (1 - np.eye(3)), s * np.eye(3)[::-1]], contrast=3)
        for s in (50, 1)
    )
    other.load_state_dict(one.state_dict())
    weights = torch.tensor([[0.3, 0.7]], dtype=torch.bfloat16)
    assert other(weights, 3).to_graphs() == one(weights, 3).to_graphs()


@pytest.mark.parametrize("kind", [torch.uint8, torch.bool, torch.bfloat16, torch.float16])
@pytest.mark.parametrize("own", [False, True])
def test_inputs_of_any_precision(kind, own):
    images = torch.tensor(np.random.default_rng(0).integers(0, 2, (30, 4))).to(kind)
    network = torch.nn.Linear(4, 2) if own else None
    found, expected = (
        NeuralGraphRegressor(2, network=network, max_epochs=1, random_state=0)
        .fit(x, GRAPHS)
        .predict(x)
        for x in (images, images.float())
    )
    assert found == expected

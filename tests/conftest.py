"""Options and fixtures that all tests share."""

import os
from functools import cache
from pathlib import Path

import pytest
from hypothesis import settings

os.environ["MPLBACKEND"] = "Agg"
os.environ["OMP_NUM_THREADS"] = "1"  # the tests already run one to a core

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--slow", action="store_true", help="run the notebooks' slow cells too")


@pytest.fixture(scope="session")
def data_folder():
    """The folder of published data sets. Tests never download them."""

    def folder(name):
        root = os.environ.get("GRAPHOT_DATA")
        if not root or not (Path(root) / name).is_dir():
            pytest.skip(f"needs $GRAPHOT_DATA/{name}")
        return Path(root) / name

    return folder


@pytest.fixture(scope="session")
def dataset(data_folder):
    from graphot import datasets

    @cache
    def load(name):
        if name.startswith("flights"):
            return datasets.load_flights(daily_only=name == "flights52")
        data_folder(name)
        return getattr(datasets, "fetch_state_flows" if name == "states" else f"fetch_{name}")()

    return load

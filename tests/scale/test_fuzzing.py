"""A short run of the generators that `benchmarks.scale` runs at length."""

from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks import fuzzing

randoms = st.integers(0, 2**32).map(Random)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzzing") / "model.json"


@settings(max_examples=300)
@given(randoms)
def test_a_formula_is_read_back_or_refused(random):
    fuzzing.try_formula(random)


@settings(max_examples=200)
@given(random=randoms)
def test_a_model_file_is_usable_or_refused(path, random):
    fuzzing.try_model(random, path)


@settings(max_examples=25)
@given(randoms)
def test_a_table_is_fitted_or_refused(random):
    fuzzing.try_table(random)

"""A pytest plugin that hands regfast's names to scikit-learn's tests, and records how they end."""

import sys
from pathlib import Path
from unittest import mock

import pytest
from sklearn import linear_model

import regfast
from regfast._sklearn.tweedie import GeneralizedRegressor

DROP_INS = {
    name: getattr(regfast, name) for name in regfast.__all__ if name in linear_model.__all__
}
_SOURCE = str(Path(regfast.__file__).with_name("_"))  # how the paths of its modules begin

_GLMS = linear_model.PoissonRegressor, linear_model.GammaRegressor, linear_model.TweedieRegressor


def _get_loss(model):
    """scikit-learn's loss for a GLM, from which its tests make their data and reference answers."""
    original = next(cls for cls in _GLMS if cls.__name__ == type(model).__name__)()
    vars(original).update(model.get_params())
    return original._get_loss()


class Swap:
    """`outcomes` maps `module::test[case]` to the outcome of each test that ran regfast's code."""

    def __init__(self):
        self.outcomes = {}
        self._ran_regfast = False

    @pytest.hookimpl(wrapper=True)
    def pytest_collection(self):
        # The test modules bind the names as they are imported. Then scikit-learn gets its own back.
        with mock.patch.multiple(linear_model, **DROP_INS):
            return (yield)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self):
        with mock.patch.object(GeneralizedRegressor, "_get_loss", _get_loss, create=True):
            return (yield)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self):
        sys.settrace(self._notice_call)
        try:
            return (yield)
        finally:
            sys.settrace(None)

    @pytest.hookimpl(wrapper=True, tryfirst=True)  # outermost, so that xfail has been applied
    def pytest_runtest_makereport(self, item):
        report = yield
        # A failure counts wherever it arose, so that a broken fixture cannot go unseen.
        if report.failed or (report.passed and self._ran_regfast):
            module = item.path.stem.removeprefix("test_")
            self.outcomes[f"{module}::{item.name.removeprefix('test_')}"] = report.outcome
        self._ran_regfast = False
        return report

    def _notice_call(self, frame, event, argument):
        self._ran_regfast |= frame.f_code.co_filename.startswith(_SOURCE)

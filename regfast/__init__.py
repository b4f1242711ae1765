"""Exact regularised linear models on a compiled core."""

import importlib
import pkgutil
import sys
from typing import TYPE_CHECKING

# In a checkout this folder hides the installed package, which is where the extension lives.
__path__ = pkgutil.extend_path(__path__, __name__)

from regfast._api.config import show_config
from regfast._api.cv_path import cv_path
from regfast._api.cv_result import CVPath
from regfast._api.fit_path import fit_path
from regfast._api.landweber import LandweberPath, landweber_path
from regfast._api.path import Path
from regfast._api.ridge_path import RidgePath, ridge_path
from regfast._base.missing import missing_name as _missing_name
from regfast._base.warnings import sklearn_import as _sklearn_import
from regfast._engine.distributions import NegativeBinomial, Tweedie
from regfast._engine.families import Cox
from regfast._input.penalty_matrix import difference_matrix
from regfast._input.survival import survival
from regfast._stream.moments import Moments

__version__ = "0.2.0"
__all__ = [
    "CVPath",
    "Cox",
    "CoxRegression",
    "DropoutRegressor",
    "ElasticNet",
    "ElasticNetCV",
    "GammaRegressor",
    "LandweberPath",
    "Lasso",
    "LassoCV",
    "LinearRegression",
    "LinearSVC",
    "LogisticRegression",
    "LogisticRegressionCV",
    "Moments",
    "MultiTaskElasticNet",
    "MultiTaskElasticNetCV",
    "MultiTaskLasso",
    "MultiTaskLassoCV",
    "NegativeBinomial",
    "Path",
    "PoissonRegressor",
    "Ridge",
    "RidgeCV",
    "RidgeClassifier",
    "RidgeClassifierCV",
    "RidgePath",
    "Tweedie",
    "TweedieRegressor",
    "cv_path",
    "difference_matrix",
    "enet_path",
    "fit_path",
    "landweber_path",
    "lasso_path",
    "offset_scorer",
    "ridge_path",
    "ridge_regression",
    "show_config",
    "survival",
    "to_sklearn",
]

# Pickles of 0.1.0 find the public functions in these modules.
for _module in "_config", "_cv_path", "_landweber", "_path", "_penalty_matrix", "_ridge_path":
    sys.modules[f"{__name__}.{_module}"] = sys.modules[__name__]

# The drop-ins load on first use, because importing scikit-learn takes longer than most fits.
_DROP_INS = {
    "CoxRegression": "regfast._sklearn.cox",
    "DropoutRegressor": "regfast._sklearn.dropout",
    "ElasticNet": "regfast._sklearn.elastic_net",
    "ElasticNetCV": "regfast._sklearn.elastic_net_cv",
    "GammaRegressor": "regfast._sklearn.tweedie",
    "Lasso": "regfast._sklearn.elastic_net",
    "LassoCV": "regfast._sklearn.elastic_net_cv",
    "LinearRegression": "regfast._sklearn.linear_regression",
    "LinearSVC": "regfast._sklearn.svm",
    "LogisticRegression": "regfast._sklearn.logistic",
    "LogisticRegressionCV": "regfast._sklearn.logistic_cv",
    "MultiTaskElasticNet": "regfast._sklearn.multi_task",
    "MultiTaskElasticNetCV": "regfast._sklearn.multi_task",
    "MultiTaskLasso": "regfast._sklearn.multi_task",
    "MultiTaskLassoCV": "regfast._sklearn.multi_task",
    "PoissonRegressor": "regfast._sklearn.tweedie",
    "Ridge": "regfast._sklearn.ridge",
    "RidgeCV": "regfast._sklearn.ridge_cv",
    "RidgeClassifier": "regfast._sklearn.ridge",
    "RidgeClassifierCV": "regfast._sklearn.ridge_cv",
    "TweedieRegressor": "regfast._sklearn.tweedie",
    "enet_path": "regfast._sklearn.path_functions",
    "lasso_path": "regfast._sklearn.path_functions",
    "offset_scorer": "regfast._sklearn.offsets",
    "ridge_regression": "regfast._sklearn.ridge",
    "to_sklearn": "regfast._sklearn.export",
}

if TYPE_CHECKING:
    from regfast._sklearn.cox import CoxRegression
    from regfast._sklearn.dropout import DropoutRegressor
    from regfast._sklearn.elastic_net import ElasticNet, Lasso
    from regfast._sklearn.elastic_net_cv import ElasticNetCV, LassoCV
    from regfast._sklearn.export import to_sklearn
    from regfast._sklearn.linear_regression import LinearRegression
    from regfast._sklearn.logistic import LogisticRegression
    from regfast._sklearn.logistic_cv import LogisticRegressionCV
    from regfast._sklearn.multi_task import (
        MultiTaskElasticNet,
        MultiTaskElasticNetCV,
        MultiTaskLasso,
        MultiTaskLassoCV,
    )
    from regfast._sklearn.offsets import offset_scorer
    from regfast._sklearn.path_functions import enet_path, lasso_path
    from regfast._sklearn.ridge import Ridge, RidgeClassifier, ridge_regression
    from regfast._sklearn.ridge_cv import RidgeClassifierCV, RidgeCV
    from regfast._sklearn.svm import LinearSVC
    from regfast._sklearn.tweedie import GammaRegressor, PoissonRegressor, TweedieRegressor
else:

    def __getattr__(name: str) -> object:
        if name not in _DROP_INS:
            raise _missing_name(name)
        with _sklearn_import:
            globals()[name] = getattr(importlib.import_module(_DROP_INS[name]), name)
        return globals()[name]


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})

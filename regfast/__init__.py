"""Exact regularised linear models on a compiled core."""

import importlib
import pkgutil
from typing import TYPE_CHECKING

# In a checkout this folder hides the installed package, which is where the extension lives.
__path__ = pkgutil.extend_path(__path__, __name__)

from regfast._config import show_config
from regfast._cv_path import CVPath, cv_path
from regfast._landweber import LandweberPath, landweber_path
from regfast._moments import Moments
from regfast._path import Path, fit_path
from regfast._penalty_matrix import difference_matrix
from regfast._ridge_path import RidgePath, ridge_path

__version__ = "0.1.0"
__all__ = [
    "CVPath",
    "DropoutRegressor",
    "ElasticNet",
    "ElasticNetCV",
    "LandweberPath",
    "Lasso",
    "LassoCV",
    "LinearSVC",
    "LogisticRegression",
    "LogisticRegressionCV",
    "Moments",
    "Path",
    "PoissonRegressor",
    "Ridge",
    "RidgeCV",
    "RidgeClassifier",
    "RidgeClassifierCV",
    "RidgePath",
    "cv_path",
    "difference_matrix",
    "enet_path",
    "fit_path",
    "landweber_path",
    "lasso_path",
    "ridge_path",
    "ridge_regression",
    "show_config",
]

# The drop-ins load on first use, because importing scikit-learn takes longer than most fits.
_DROP_INS = {
    "DropoutRegressor": "regfast._dropout",
    "ElasticNet": "regfast._elastic_net",
    "ElasticNetCV": "regfast._elastic_net_cv",
    "Lasso": "regfast._elastic_net",
    "LassoCV": "regfast._elastic_net_cv",
    "LinearSVC": "regfast._svm",
    "LogisticRegression": "regfast._logistic",
    "LogisticRegressionCV": "regfast._logistic_cv",
    "PoissonRegressor": "regfast._poisson",
    "Ridge": "regfast._ridge",
    "RidgeCV": "regfast._ridge_cv",
    "RidgeClassifier": "regfast._ridge",
    "RidgeClassifierCV": "regfast._ridge_cv",
    "enet_path": "regfast._path_functions",
    "lasso_path": "regfast._path_functions",
    "ridge_regression": "regfast._ridge",
}

if TYPE_CHECKING:
    from regfast._dropout import DropoutRegressor
    from regfast._elastic_net import ElasticNet, Lasso
    from regfast._elastic_net_cv import ElasticNetCV, LassoCV
    from regfast._logistic import LogisticRegression
    from regfast._logistic_cv import LogisticRegressionCV
    from regfast._path_functions import enet_path, lasso_path
    from regfast._poisson import PoissonRegressor
    from regfast._ridge import Ridge, RidgeClassifier, ridge_regression
    from regfast._ridge_cv import RidgeClassifierCV, RidgeCV
    from regfast._svm import LinearSVC
else:

    def __getattr__(name: str) -> object:
        if name not in _DROP_INS:
            raise AttributeError(f"module 'regfast' has no attribute {name!r}")
        globals()[name] = getattr(importlib.import_module(_DROP_INS[name]), name)
        return globals()[name]


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})

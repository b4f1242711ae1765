"""Exact regularised linear models on a compiled core."""

import importlib
import pkgutil
from typing import TYPE_CHECKING

# In a checkout this folder hides the installed package, which is where the extension lives.
__path__ = pkgutil.extend_path(__path__, __name__)

from regfast._config import show_config
from regfast._path import Path, fit_path

__version__ = "0.1.0"
__all__ = ["ElasticNet", "Lasso", "Path", "enet_path", "fit_path", "lasso_path", "show_config"]

# The drop-ins load on first use, because importing scikit-learn takes longer than most fits.
_DROP_INS = {
    "ElasticNet": "regfast._elastic_net",
    "Lasso": "regfast._elastic_net",
    "enet_path": "regfast._path_functions",
    "lasso_path": "regfast._path_functions",
}

if TYPE_CHECKING:
    from regfast._elastic_net import ElasticNet, Lasso
    from regfast._path_functions import enet_path, lasso_path
else:

    def __getattr__(name: str) -> object:
        if name not in _DROP_INS:
            raise AttributeError(f"module 'regfast' has no attribute {name!r}")
        globals()[name] = getattr(importlib.import_module(_DROP_INS[name]), name)
        return globals()[name]


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})

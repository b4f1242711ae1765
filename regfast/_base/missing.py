"""The error for a name that regfast lacks, which says where to find one of scikit-learn's."""

import sys

# Listed here, since tools probe modules for names and must not import scikit-learn by it.
ONLY_IN_SKLEARN = """
    ARDRegression BayesianRidge HuberRegressor Lars LarsCV LassoLars LassoLarsCV LassoLarsIC
    OrthogonalMatchingPursuit OrthogonalMatchingPursuitCV PassiveAggressiveClassifier
    PassiveAggressiveRegressor Perceptron QuantileRegressor RANSACRegressor SGDClassifier
    SGDOneClassSVM SGDRegressor TheilSenRegressor lars_path lars_path_gram orthogonal_mp
    orthogonal_mp_gram
""".split()  # noqa: SIM905


def missing_name(name: str) -> Exception:
    """Return what the package's `__getattr__`, which must be the caller, should raise."""
    if name not in ONLY_IN_SKLEARN:
        return AttributeError(f"module 'regfast' has no attribute {name!r}")
    message = f"regfast has no {name}. Use scikit-learn's: from sklearn.linear_model import {name}"
    # `from regfast import ...` would put its own words in place of an AttributeError's, and
    # `hasattr` needs one. No class can be both, so the kind depends on who asks.
    asker = sys._getframe(1).f_back
    if asker and asker.f_code.co_name == "_handle_fromlist":
        return ImportError(message, name="regfast")
    return AttributeError(message)

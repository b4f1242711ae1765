"""Which job runs on which data set, and the least ratio that regfast aims for there."""

from pathlib import Path

from .datasets import GENERATED, L2_SWEEP, SWEEP, files, suits
from .jobs import JOBS

Row = tuple[str, str]  # a job and a data set

# The default run. A folder's sets are added to each of these jobs that their response suits.
LIGHT = {
    "lasso_path": ["diabetes", "short", "wide", "square", "tall", "text"],
    "enet_path": ["short"],
    "Lasso.fit": ["diabetes", "short", "square", "tall", "text"],
    "LassoCV": ["diabetes", "short", "tall"],
    "LinearRegression": ["tall"],
    "Ridge.fit": ["diabetes", "short", "tall", "text", "voxels"],
    "RidgeCV": ["diabetes", "short"],
    "RidgeCV_folds": ["voxels"],
    "RidgeClassifier": ["topics"],
    "logistic_path": ["small", "short", "medium", "text"],
    "logistic_cv_path": ["medium"],
    "multinomial_path": ["short"],
    "poisson_path": ["medium", "policies"],
    "LogisticRegression": ["short", "tall", "text", "clicks"],
    "LogisticRegressionCV": ["small"],
    "multinomial_L2": ["digits", "probe", "topics"],
    "logistic_L1_C10": ["text"],
    "LinearSVC": ["medium", "text"],
    "LinearSVC_L1": ["text"],
    "LinearSVC_hinge": ["text"],
    "LinearSVC_classes": ["topics"],
    "predict": ["medium", "text"],
    "predict_classes": ["probe", "topics"],
}

# A heavy group has no rows but these. Those on real sets run if the folder holds the set.
TARGETS: dict[str, dict[str, dict[str, float]]] = {
    "light": {
        "lasso_path": {
            "riboflavin": 5,
            "golub": 5,
            "gasoline": 5,
            "ames": 12,
            "wide": 4,
            "square": 3,
            "flights": 1.4,
            "imdb": 1.5,
            "sms_spam": 3,
        },
        "enet_path": {"riboflavin": 4},
        "Lasso.fit": {"riboflavin": 6, "ames": 3, "flights": 2.5, "diabetes": 5},
        "LassoCV": {"riboflavin": 8, "ames": 20, "flights": 15, "imdb": 2.5},
        "LinearRegression": {"tall": 5, "flights": 5, "diamonds": 5},
        "Ridge.fit": {"flights": 1.8, "ames": 1.5, "riboflavin": 1.5},
        "RidgeCV": {"ames": 10, "diamonds": 10},
        "logistic_path": {"small": 4, "golub": 4, "car_insurance": 4, "imdb": 1.5},
        "multinomial_path": {"khan": 1.5},
        "poisson_path": {"car_insurance": 1.5, "medium": 4},
        "LogisticRegression": {"golub": 3, "car_insurance": 1.5, "imdb": 1.2},
        "multinomial_L2": {"digits": 1.5},
        "LinearSVC": {"car_insurance": 1, "imdb": 1},
        "LinearSVC_L1": {"car_insurance": 1, "imdb": 1},
        "LinearSVC_hinge": {"car_insurance": 1, "imdb": 1},
        "predict": {"medium": 2, "text": 2},
        "predict_classes": {"probe": 2, "topics": 2, "newsgroups": 2},
    },
    "smooth": {
        "LogisticRegression": {"probe_2": 1.5, "clicks_500k": 2},
        "multinomial_L2": {
            "probe_100": 3,
            "separable_768": 1.2,
            "separable_2048": 1,
            "topics_20": 4,
            "newsgroups": 4,
        },
        "LogisticRegressionCV": {"topics_2": 1.5, "imdb": 1.5},
        "multinomial_L2_CV": {"probe_10": 3},
        "RidgeClassifier": {"topics_20": 3, "newsgroups": 3},
        "LinearSVC_classes": {"topics_20": 1, "newsgroups": 1},
        "Ridge.fit": {"voxels_2000": 1.3},
        "RidgeCV_folds": {"voxels_1000": 10},
    },
    "paths": {
        "enet_path": {"effects_500": 1.5},
        "lasso_path": {"effects_1000": 2.5},
        "logistic_path": {"effects_250": 5},
        "logistic_cv_path": {"effects_30": 8},
        "poisson_path": {"policies_680k": 5, "fremtpl2": 5},
        "gamma_path": {"ratings_25k": 5},
        "tweedie_path": {"ratings_68k": 5},
        "negative_binomial_path": {"medium": 5, "nmes": 5},
        "cox_path": {"medium": 3, "chop": 5, "support": 3, "nafld": 3},
        "multinomial_path_0.05": {"clusters_50": 3},
        "multinomial_path_0.02": {"topics_20": 5, "newsgroups": 5},
        "logistic_L1_C10": {"topics_2": 1.5, "imdb": 1.5},
        "logistic_enet_C10": {"topics_2": 10, "imdb": 10},
    },
    "groups": {
        "group_path": {"small": 1, "bardet": 1},
        "additive_path": {"short": 2, "riboflavin": 2},
        "additive_logistic_path": {"short": 2, "golub": 2},
        "factor_poisson_path": {"policies_680k": 4, "fremtpl2": 4},
        "multi_task_path": {"voxels_20": 3, "yeast": 3, "tecator": 10},
        "grouped_multinomial_path": {"short": 2, "khan": 2},
    },
    "tables": {
        "frame_poisson_path": {"policies_680k": 8, "fremtpl2": 8},
        "int8_path": {"genotypes": 8, "mice": 8},
    },
}
HEAVY_GROUPS = "smooth", "paths", "groups", "tables"

SWEPT = "lasso_path", "enet_path", "Lasso.fit", "logistic_path", "LogisticRegression"
SWEEPS = {
    "sweep": [(job, data) for job in SWEPT for data in SWEEP],
    "l2_sweep": [
        (("LogisticRegression" if make.keywords["classes"] == 2 else "multinomial_L2") + C, data)
        for data, make in L2_SWEEP.items()
        for C in ("_C0.01", "", "_C100")
    ],
}


def target(group: str, job: str, data: str) -> float | None:
    return TARGETS.get(group, {}).get(job, {}).get(data)


def rows(group: str, folder: Path | None) -> list[Row]:
    found = files(folder)
    if group in SWEEPS:
        return SWEEPS[group]
    if group in HEAVY_GROUPS:
        named = [(job, data) for job, sets in TARGETS[group].items() for data in sets]
        return [(job, data) for job, data in named if data in GENERATED or data in found]
    return [
        (job, data)
        for job, sets in LIGHT.items()
        for data in [*sets, *(data for data in found if suits(found[data], JOBS[job].family))]
    ]

"""The tests of scikit-learn 1.9 or 1.10 that fail on regfast, by kind, and why each does.

A key is a regular expression for `module::test`, both without `test_`. It stands for all the cases
of that test, unless it goes on to spell some out.
"""

_CD = "coordinate_descent::"

FAILURES = {
    "probes a private detail": {
        _CD + "enet_nonfinite_params": "the error names the column, not coordinate descent",
        _CD + "lasso_dual_gap": "compares two gaps that are both rounding errors",
        _CD + "lassoCV_does_not_set_precompute": "mocks the class that scikit-learn refits with",
        _CD + "warm_start_convergence_with_regularizer_decrement": "counts sweeps",
        "ridge::n_iter": "counts the steps of named solvers, and wants None from the others",
        "ridge::ridge_array_api_support_tag": "reads _parameter_constraints",
        "logistic::get_default_scorer": "calls _get_scorer",
        "logistic::logreg_predict_proba_multinomial": "calls _predict_proba_lr",
        "logistic::logistic_cv_multinomial_score": "passes get_params() to a private function",
        "logistic::newton_cholesky_fallback_to_lbfgs": "wants the warning to name L-BFGS",
        "glm::tweedie_link_(argument|auto)": "reads _base_loss",
    },
    "expects a worse answer": {
        _CD + "multi_task_lasso_(and_enet|readonly_data)": "wants a duality gap above zero",
        _CD + "enet_coordinate_descent_raises_convergence": "one iteration reaches the optimum",
        _CD + r"sparse_input_convergence_warning\[.*-(Lasso|ElasticNet)CV": "converges at once",
        r"base::inplace_data_preprocessing\[.*-None": "wants X overwritten",
        _CD + "enet_copy_X_False_check_input_False": "wants X overwritten",
        "sparse_coordinate_descent::sparse_enet_coordinate_descent": "converges within max_iter",
        "sparse_coordinate_descent::enet_coordinate_descent_sparse": "converges within max_iter",
        "ridge::ridge_regression_convergence_fail": "a direct solve needs no iterations",
        "ridge::lbfgs_solver_error": "one iteration reaches the optimum",
        r"logistic::zero_max_iter\[(newton-.*|saga?)": "the start has the best intercept, not zero",
        "logistic::liblinear_dual_random_state": "wants the answer to depend on the seed",
    },
    "expects a refusal that we improve on": {
        "base::raises_value_error_if_positive_and_sparse": "sparse X takes positive",
        _CD + "check_input_false": "X may be in C order",
        _CD + "enet_l1_ratio": "l1_ratio=0 has an automatic grid",
        _CD + "enet_path_positive": "several targets take positive",
        "ridge::ridge_cv_individual_penalties": "alpha_per_target works on folds",
        "ridge::ridge_fit_intercept_sparse_error": "every solver name takes sparse X",
        "ridge::ridge_positive_error_test": "every solver name takes positive",
        r"ridge::ridge_regression_check_arguments_validity\[(?!auto|sag-).*-True": (
            "every solver name fits an intercept"
        ),
        "logistic::check_solver_option": "every solver name takes every penalty",
        r"logistic::large_sparse_matrix\[.*-(liblinear|newton-cd|saga?)": "64-bit indices work",
        "logistic::liblinear_with_large_values": "values of 1e100 work",
        "glm::glm_l1_ratio_solver_raises": "every solver name takes every penalty",
    },
    "expects a warning that is not true of regfast": {
        _CD + "lasso_alpha_warning": "alpha=0 converges",
        _CD + "overridden_gram_matrix": "no Gram matrix is used, so none is recomputed",
        _CD + "path_function_deprecated_n_alphas": "this spelling stays",
        r"ridge::regularization_limits_ridge_gcv\[csr_.*-svd-.*": "gcv_mode has no effect",
        "logistic::max_iter": "wants the warning to name a solver that did not run",
        "logistic::(Cs?|dual|intercept_scaling|liblinear)_deprecated": "these spellings stay",
        "logistic::use_legacy_attributes_deprecated": "both layouts stay",
        "ridge::ridge_fit_intercept_sparse_sag": "sparse X needs no more iterations",
        "logistic::logistic_regression_callback_support_warning": "any solver takes callbacks",
        "logistic::logisticregression_warns_with_n_jobs": "n_jobs has an effect",
        "logistic::(penalty|l1_ratio_None)_deprecated": "these spellings stay",
        "logistic::logisticregressioncv_warns_with_use_legacy_attributes": "the default stays",
        "logistic::lr_scoring_warns": "the default stays",
        r"logistic::lr_penalty_l1ratio_incompatible\[l1-0.0": 'penalty="l1" alone is consistent',
        "glm::linalg_warning_with_newton_solver": "a singular Hessian needs no other solver",
    },
    "expects scikit-learn's wording": {
        _CD + "lassocv_alphas_validation": "of a bad alpha",
        _CD + "elasticnet_precompute_incorrect_gram": "of a wrong Gram matrix",
        _CD + "path_unknown_parameter": "of an unknown keyword",
        _CD + "cv_estimators_reject_params_with_no_routing_enabled": "of metadata without routing",
        "ridge::ridge_individual_penalties": "of a wrong number of alphas",
        "ridge::ridgecv_store_cv_results": "of store_cv_results on folds",
        "ridge::ridgecv_alphas_(zero|validation)": "of a bad alpha",
        "ridge::raises_value_error_if_sample_weights_greater_than_1d": "of a matrix of weights",
        "logistic::inconsistent_input": "of unequal lengths",
        "logistic::nan": "of a NaN",
        "logistic::(l1_ratio_non_elasticnet|penalty_none)": "of an overridden parameter",
        r"logistic::lr_penalty_l1ratio_incompatible\[l2-1.0": "of an overridden parameter",
        "logistic::.*passing_params_without_enabling_metadata_routing": "of stray metadata",
        "logistic::liblinear_multiclass_raises": "of a third class",
        "glm::glm_wrong_y_range": "of a y out of range",
    },
    "needs something that regfast lacks": {
        r"logistic::tags\[.*": "the array API",
        r"glm::tags\[estimator0-True-True": "the array API",
        r"glm::glm_regression_unpenalized(_.stacked_X)?\[.*wide-.*-False-lbfgs": (
            "of the many exact fits to wide X without a penalty, the one of least norm"
        ),
        r"glm::glm_regression_unpenalized_hstacked_X\[.*long-.*-(lbfgs|newton-(cg|cholesky))": (
            "equal shares for copies of a column without a penalty"
        ),
        "logistic::logistic_regression_callback_metadata": "a callback task for each iteration",
        "logistic::logistic_regression_callback_support": "a callback task for each iteration",
    },
}

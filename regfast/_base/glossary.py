"""What a parameter means in any public docstring that has no entry of its own for it.

In a shape, n counts the rows of X, p its columns, K the targets or classes, and m the alphas.
"""

GLOSSARY = """\
X : array-like, sparse matrix or data frame of shape (n, p)
    One row a sample and one column a feature. It is never written to.
y : array-like of shape (n,) or (n, K)
    The target of each row, or one column for each of K targets.
sample_weight : array-like of shape (n,)
    The weight w_i of each row: not negative, and not all zero. None weighs them alike.
offset : float or array-like of shape (n,)
    A known term of each row's linear predictor. A model fitted with one needs one to predict.
alpha : float
    The strength of the penalty. Zero is no penalty.
l1_ratio : float
    The share of the penalty that is L1, from 0 (ridge) to 1 (lasso).
fit_intercept : bool
    Fit an intercept b, which is not penalised. Otherwise b is 0.
standardize : bool
    Penalise each column as if it had unit variance: s_j is its weighted standard deviation, and
    not 1. A fold uses its own training rows for that. Coefficients stay in the units of X.
penalty_factor : float, array-like of shape (p,), mapping, Series or callable
    The factor f_j on each column's penalty, used as given. Zero leaves a column unpenalised, inf
    excludes it, and None is 1 for all. A mapping or a Series goes by column label, and a mapping
    may omit columns. A function returns the factors from `(X, y)`. It is called on the training
    rows of each fold, and on all rows for the final fit.
lower : float, array-like of shape (p,), mapping or Series
    The least value of each coefficient, in the units of X. None sets no bound.
upper : float, array-like of shape (p,), mapping or Series
    The greatest value of each coefficient, in the units of X. None sets no bound.
positive : bool
    Allow no negative coefficients, by raising any lower bound to zero.
column_groups : array-like of shape (p,), mapping or Series
    A label for each column. The L1 term then selects the columns of one label together, by the
    norm of their coefficients times the root of their number. They must have the same penalty
    factor and, if penalised, no finite bound but 0.
group_ratio : float
    The share of the L1 term that acts on whole groups: 1 is the group lasso, and less is the
    sparse-group lasso, which also drops single columns.
tol : float
    The most by which a column may violate its optimality (KKT) condition, relative to its L1
    penalty or, if it has none, to a scale that is free of units.
max_iter : int
    The most checks of all columns at one alpha. The model on the working columns is solved
    between two checks, so few are needed. A fit that runs out gives a ConvergenceWarning.
rule : {"min", "1se"}
    Take the penalty with the best held-out score, or the strongest whose score is within one
    standard error of the best.
n_jobs : int
    The number of threads. None or -1 is every core that the process may use, and -2 all but one.
    It does not change the result.
warm_start : bool
    Start from the coefficients of the last fit, if there are any. Only the time depends on it.
verbose : bool or int
    Show a progress bar from the start, even in a log or a pipe. Otherwise one appears after two
    seconds in a terminal or a notebook.
copy_X : bool
    Has no effect: X is never written to.
check_input : bool
    Has no effect: input is always checked.
precompute : bool, "auto" or array-like of shape (p, p)
    Has no effect, but a Gram matrix is compared with X in one entry, and refused if they differ.
    `Lasso` and `ElasticNet` do not take "auto".
selection : {"cyclic", "random"}
    Has no effect: the solver picks its own order of columns.
random_state : int or RandomState
    Has no effect: the same data always give the same fit.
"""

# What they mean in the methods that read a fitted path.
READING = """\
X : array-like, sparse matrix or data frame of shape (n, p)
    Rows with the columns of the fit. Dask input gives a lazy Dask array.
offset : float or array-like of shape (n,) or (n, K)
    A known term of each row's linear predictor. It is required if the fit had one.
alpha : float or array-like of shape (k,)
    One or several of `alphas`, exactly or as printed to three or more digits. None is all of them.
gamma : float from 0 to 1
    On a path fitted with `relax=True`, the share of the penalised fit in the model. The rest is the
    unpenalised refit on its support. For None, a `CVPath` takes the gamma that goes with `rule`.
interpolate : bool
    Accept an alpha between two points, and blend their fits linearly in alpha.
iteration : int or array-like of shape (k,)
    One or several of `iterations`. None is all of them.
noise_std : float
    For the rule "discrepancy", the standard deviation of the noise in y. If rows differ in it, the
    root of the weighted mean of their variances.
rule : {"min", "1se"}
    Whether to use `alpha_min` or `alpha_1se`.
times : float or array-like of shape (T,)
    The times at which to read the survival curves.
strata : label or array-like of shape (n,)
    One for all rows of X, or one for each. It is required if the fit had strata.
nonzero : bool
    Leave out the coefficients that are zero. The intercept is always listed.
ax : matplotlib.axes.Axes
    The axes to draw on. None makes a new figure.
standardize : bool
    Multiply each coefficient by the standard deviation of its column.
"""

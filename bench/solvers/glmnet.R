# Evaluates one command a line and replies with one line: a number, or the message of an error.
# Arrays come and go as files of doubles in the working directory. glmnet.py is the other end.

suppressPackageStartupMessages(library(glmnet))
invisible(glmnet.control(fdev = 0, devmax = 1))  # never end a path early

doubles <- function(name) readBin(name, "double", file.size(name) / 8)

load_data <- function(design) {
  X <<- design
  y <<- doubles("y")
  nrow(X)
}

load_dense <- function() load_data(array(doubles("values"), doubles("shape")))

load_sparse <- function() {
  load_data(Matrix::sparseMatrix(
    i = doubles("indices"), p = doubles("indptr"), x = doubles("values"),
    dims = doubles("shape"), index1 = FALSE
  ))
}

# R evaluates an argument at its first use, so the call runs between the two readings of the clock.
seconds <- function(call) {
  start <- Sys.time()
  fit <<- call
  as.numeric(Sys.time()) - as.numeric(start)
}

time_path <- function() {
  lambdas <- doubles("lambdas")
  mixing <- doubles("mixing")
  seconds(glmnet(X, y, alpha = mixing, lambda = lambdas, standardize = FALSE))
}

time_glm_path <- function(family) {
  lambdas <- doubles("lambdas")
  offset <- if (file.size("offset") > 0) doubles("offset")
  seconds(glmnet(X, y, family = family, offset = offset, lambda = lambdas, standardize = FALSE))
}

time_multi_task_path <- function(family) {
  lambdas <- doubles("lambdas")
  Y <- matrix(y, nrow(X))
  seconds(glmnet(
    X, Y, family = family, type.multinomial = "grouped", lambda = lambdas, standardize = FALSE
  ))
}

time_cox_path <- function() {
  lambdas <- doubles("lambdas")
  start <- doubles("start")
  event <- doubles("event")
  strata <- doubles("strata")
  spells <- if (any(start > 0)) survival::Surv(start, y, event) else survival::Surv(y, event)
  if (any(strata > 1)) spells <- stratifySurv(spells, strata)
  taken <- seconds(
    glmnet(X, spells, family = "cox", cox.ties = "efron", lambda = lambdas, standardize = FALSE)
  )
  fit$a0 <<- 0 * fit$lambda
  taken
}

time_cv <- function(family) {
  lambdas <- doubles("lambdas")
  folds <- doubles("folds")
  seconds(cv.glmnet(X, y, family = family, lambda = lambdas, foldid = folds, standardize = FALSE))
}

# Replies with the position of the chosen alpha, and leaves the path on all rows as the fit.
keep_path_of_cv <- function() {
  best <- match(fit$lambda.min, fit$glmnet.fit$lambda)
  fit <<- fit$glmnet.fit
  best
}

# A multinomial fit has a list of matrices, one a class, which are stacked.
save_fit <- function() {
  beta <- if (is.list(fit$beta)) do.call(rbind, fit$beta) else fit$beta
  writeBin(as.vector(as.matrix(beta)), "coefs")
  writeBin(as.vector(fit$a0), "intercepts")
  ncol(beta)
}

commands <- file("stdin", "r")
while (length(command <- readLines(commands, 1))) {
  reply <- tryCatch(
    suppressWarnings(eval(str2lang(command))),
    error = function(error) gsub("\n", " ", conditionMessage(error))
  )
  writeLines(as.character(reply))
  flush(stdout())
}

# Each builder returns `predict_scores`, a function of a data frame, and the `markers` that it reads.
build_predictor <- function(fit, markers, case, lambda) {
  kind <- if (is.function(fit)) "function" else if (inherits(fit, c("glmnet", "cv.glmnet"))) "glmnet" else class(fit)[1]
  is_unused <- c(markers = kind != "function", case = kind == "function", lambda = kind != "glmnet")
  unused <- names(which(is_unused & !vapply(list(markers, case, lambda), is.null, NA)))
  if (length(unused)) raise_error("conflicting_options", "`", unused[1], "` does not apply to a ", kind, ".")
  switch(kind,
    "function" = list(
      predict_scores = fit,
      markers = markers %||% raise_error("markers_required", "`markers` must name the columns that the function reads.")
    ),
    glm = build_glm_predictor(fit, case),
    glmnet = build_glmnet_predictor(fit, case, lambda),
    ranger = build_ranger_predictor(fit, case),
    raise_unsupported_model(paste("has class", quote_names(kind)))
  )
}

raise_unsupported_model <- function(reason) {
  raise_error("model_unsupported", "`fit` ", reason, ". Pass a function of a data frame that returns its scores.")
}

# Returns the label in `classes` that means case, or NULL without classes. R sorts "case" before "control", so a
# model's default probability is often that of a control.
resolve_case <- function(classes, case) {
  if (is.null(classes)) {
    if (!is.null(case)) raise_error("conflicting_options", "`case` does not apply to a model without classes.")
    return(NULL)
  }
  if (length(classes) != 2) raise_unsupported_model(paste("has", length(classes), "classes, not 2"))
  if (is.logical(case) && setequal(classes, 0:1)) case <- as.integer(case)
  if (is.null(case)) {
    case <- if (setequal(classes, 0:1)) "1" else if (setequal(classes, c(FALSE, TRUE))) "TRUE" else "case"
  }
  if (length(case) != 1 || !case %in% classes) {
    raise_error("case_required", "`case` must be the class that means case, one of ", quote_names(classes), ".")
  }
  as.character(case)
}

build_glm_predictor <- function(fit, case) {
  classes <- if (fit$family$family %in% c("binomial", "quasibinomial")) {
    levels(stats::model.response(stats::model.frame(fit))) %||% c("0", "1")
  }
  is_reversed <- !identical(resolve_case(classes, case), classes[2])
  list(markers = list_glm_columns(fit), predict_scores = function(data) {
    scores <- stats::predict(fit, data, type = "response")
    if (is_reversed) 1 - scores else scores
  })
}

# The package holds the non-zero coefficients, so it needs neither glmnet nor the markers that the penalty removed.
build_glmnet_predictor <- function(fit, case, lambda) {
  loadNamespace("glmnet")
  path <- fit[["glmnet.fit"]] %||% fit
  if (!inherits(path, c("lognet", "coxnet", "elnet")) || isTRUE(path$offset)) {
    raise_unsupported_model("has an offset, or a family other than \"binomial\", \"cox\" or \"gaussian\"")
  }
  if (inherits(fit, "cv.glmnet")) lambda <- lambda %||% "lambda.1se"
  lambda <- lambda %||% path$lambda
  if (length(lambda) != 1) raise_error("lambda_required", "`lambda` must be one value, got ", length(lambda), ".")
  is_logistic <- inherits(path, "lognet")
  sign <- if (identical(resolve_case(path$classnames, case), path$classnames[2])) 1 else -1
  coefficients <- as.matrix(stats::coef(fit, s = lambda))
  coefficients <- stats::setNames(sign * coefficients[, 1], rownames(coefficients))
  is_intercept <- names(coefficients) == "(Intercept)"
  intercept <- sum(coefficients[is_intercept])
  slopes <- coefficients[!is_intercept & coefficients != 0]
  list(markers = names(slopes), predict_scores = function(data) {
    scores <- intercept + drop(as.matrix(data[names(slopes)]) %*% slopes)
    if (is_logistic) stats::plogis(scores) else scores
  })
}

build_ranger_predictor <- function(fit, case) {
  loadNamespace("ranger")
  if (fit$treetype == "Classification") {
    raise_error("model_unsupported", "`fit` predicts classes, not scores. Fit it with `probability = TRUE`.")
  }
  if (fit$treetype == "Survival") raise_unsupported_model("is a survival forest")
  forest <- fit$forest %||% raise_error("model_unsupported", "`fit` has no forest. Fit it with `write.forest = TRUE`.")
  classes <- if (fit$treetype != "Regression") forest$levels[forest$class.values] %||% as.character(forest$class.values)
  case <- resolve_case(classes, case)
  list(markers = forest$independent.variable.names, predict_scores = function(data) {
    is_complete <- stats::complete.cases(data)
    scores <- rep(NA_real_, nrow(data))
    if (!any(is_complete)) return(scores)
    values <- stats::predict(forest, data[is_complete, , drop = FALSE], num.threads = 1, seed = 1)$predictions
    # For a numeric response, the columns may be unnamed and in the order of `class.values`.
    if (!is.null(case)) values <- values[, match(case, if (is.null(colnames(values))) classes else colnames(values))]
    replace(scores, is_complete, values)
  })
}

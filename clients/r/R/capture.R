# Returns a copy of `predict_scores` that holds the objects that it refers to and no others, with the names of the
# packages that it needs. saveRDS alone would omit global objects, and include every local one, such as training data.
capture_dependencies <- function(predict_scores) {
  packages <- character()
  # Pairs of an environment and its reduced copy. Functions that shared one still do, and recursion terminates.
  copies <- list()

  copy_environment <- function(source) {
    if (identical(source, topenv(source)) && !identical(source, globalenv())) {
      return(if (identical(source, topenv())) baseenv() else source)
    }
    for (pair in copies) if (identical(pair$source, source)) return(pair$copy)
    parent <- if (identical(source, globalenv())) globalenv() else copy_environment(parent.env(source))
    copy <- new.env(parent = parent)
    copies[[length(copies) + 1]] <<- list(source = source, copy = copy)
    copy
  }

  capture_names <- function(names, scope) {
    for (name in names) {
      owner <- find_binding_environment(name, scope)
      if (is.null(owner)) next
      if (startsWith(environmentName(owner), "package:")) {
        packages <<- c(packages, sub("package:", "", environmentName(owner)))
      } else if (identical(owner, globalenv()) || !identical(owner, topenv(owner))) {
        copy <- copy_environment(owner)
        if (exists(name, copy, inherits = FALSE)) next
        assign(name, NULL, copy)
        assign(name, capture_value(get(name, owner)), copy)
      }
    }
    copy_environment(scope)
  }

  capture_value <- function(value) {
    if (typeof(value) == "closure") {
      # A source reference holds the whole script, with any password in it.
      value <- utils::removeSource(value)
      environment(value) <- capture_names(codetools::findGlobals(value), environment(value))
      return(value)
    }
    for (class_name in oldClass(value)) {
      method <- utils::getS3method("predict", class_name, optional = TRUE)
      if (!is.null(method) && isNamespace(environment(method))) {
        packages <<- c(packages, environmentName(environment(method)))
      }
    }
    if (identical(class(value), c("glm", "lm"))) {
      value <- remove_training_data(value)
      value$family$linkinv <- capture_value(value$family$linkinv)
      symbols <- c(all.names(attr(stats::delete.response(value$terms), "predvars")), all.names(value$call$offset))
      environment(value$terms) <- capture_names(setdiff(symbols, value$columns), environment(value$terms))
    } else if (is.list(value) && !is.object(value)) {
      value[] <- lapply(value, capture_value)
    }
    value
  }

  predict_scores <- capture_value(predict_scores)
  object_names <- unlist(lapply(copies, function(pair) ls(pair$copy, all.names = TRUE)))
  list(predict_scores = predict_scores, packages = unique(packages), objects = object_names)
}

find_binding_environment <- function(name, scope) {
  while (!identical(scope, emptyenv())) {
    if (exists(name, scope, inherits = FALSE)) return(scope)
    scope <- parent.env(scope)
  }
  NULL
}

# A glm holds its training rows several times over, and a locked package goes into the study's bundle.
remove_training_data <- function(fit) {
  reduced <- unclass(fit)[c("coefficients", "rank", "terms", "xlevels", "contrasts", "qr")]
  reduced$qr$qr <- unname(qr.R(fit$qr))
  reduced$family <- structure(unclass(fit$family)[c("family", "link", "linkinv")], class = "family")
  reduced$call <- call("glm", offset = fit$call$offset)
  reduced$columns <- list_glm_columns(fit)
  structure(reduced, class = class(fit))
}

# The variables with a value for each row. The others, such as a spline's knots, are constants.
list_glm_columns <- function(fit) {
  variables <- unique(c(all.vars(stats::delete.response(fit$terms)), all.vars(fit$call$offset)))
  Filter(function(name) {
    (is.list(fit$data) && name %in% names(fit$data)) || NROW(get0(name, environment(fit$terms))) >= length(fit$residuals)
  }, variables)
}

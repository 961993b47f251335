package_model <- function(fit, data, markers = NULL, case = NULL, lambda = NULL, packages = character(),
                          path = tempfile("model", fileext = ".zip")) {
  if (file.exists(path)) raise_error("file_exists", "`path` already exists: \"", path, "\".")
  if (!dir.exists(dirname(path))) raise_error("directory_missing", "No such directory: \"", dirname(path), "\".")
  predictor <- build_predictor(fit, markers, case, lambda)
  data <- select_markers(as.data.frame(data), predictor$markers)
  expected <- predictor$predict_scores(data)
  if (!is.numeric(expected) || length(expected) != nrow(data) || !any(is.finite(expected))) {
    raise_error(
      "scores_invalid", "`fit` must give a number or NA for each of the ", nrow(data), " rows of `data`, and not ",
      "only NA. It gave ", length(expected), " values of class ", class(expected)[1], "."
    )
  }

  captured <- capture_dependencies(predictor$predict_scores)
  directory <- tempfile()
  dir.create(directory)
  on.exit(unlink(directory, recursive = TRUE))
  model <- list(
    predict_scores = captured$predict_scores,
    packages = union(captured$packages, packages),
    prototype = lapply(data, function(values) unname(values[0]))
  )
  saveRDS(model, file.path(directory, "model.rds"))
  file.copy(system.file("templates", "predict.R", package = "studyvault"), directory)
  write_model_toml(names(data), union("base", model$packages), file.path(directory, "model.toml"))
  check_reproduction(run_package_directory(directory, data), as.vector(expected))

  path <- file.path(normalizePath(dirname(path)), basename(path))
  zip::zip(path, list.files(directory), root = directory)
  if (is.function(fit) && length(captured$objects)) {
    message("The package includes these objects, which the function uses: ", toString(captured$objects), ".")
  }
  structure(list(path = path, markers = names(data), packages = model$packages), class = "studyvault_package")
}

print.studyvault_package <- function(x, ...) {
  cat("Model package ", x$path, "\nMarkers: ", toString(x$markers, width = 500), "\nR packages: ",
      toString(union("base", x$packages)), "\n", sep = "")
  invisible(x)
}

select_markers <- function(data, markers) {
  if (!length(markers)) raise_error("markers_required", "`fit` uses no marker.")
  absent <- setdiff(markers, names(data))
  if (length(absent)) raise_error("markers_missing", "`data` lacks the model's markers ", quote_names(absent), ".")
  if ("id" %in% markers) raise_error("marker_reserved", "\"id\" names a package's ID column, and cannot be a marker.")
  data <- data[markers]
  for (name in markers) {
    values <- data[[name]]
    is_coded <- is.factor(values) && !anyNA(suppressWarnings(as.numeric(levels(values))))
    if (!is.null(dim(values)) || !(is.numeric(values) || is.logical(values) || is_coded)) {
      raise_error(
        "marker_type", "A package gets numbers only, but \"", name, "\" is ", class(values)[1], ", with values such as ",
        quote_names(utils::head(grep("^[0-9.]+$", stats::na.omit(values), invert = TRUE, value = TRUE), 1)),
        ". Convert it to numbers, or to a factor whose levels are numbers, and fit again."
      )
    }
  }
  data
}

encode_logicals <- function(data) lapply(data, function(values) if (is.logical(values)) as.integer(values) else values)

write_model_toml <- function(markers, packages, path) {
  # A JSON array of strings is also a TOML one.
  lines <- c(
    "runtime = \"r\"", "script = \"predict.R\"", paste("markers =", encode_json(as.list(markers))),
    paste("built_with =", encode_json(as.list(paste(packages, lapply(packages, utils::packageDescription, fields = "Version")))))
  )
  writeLines(enc2utf8(lines), path, useBytes = TRUE)
}

# Runs the package in a new R process, which has none of this session's objects, and returns its scores.
run_package_directory <- function(directory, data) {
  paths <- tempfile(c("input", "output", "log"))
  withr::defer(unlink(paths))
  write_csv(c(list(id = seq_len(nrow(data))), encode_logicals(data)), paths[1])
  withr::local_dir(directory)
  # R_LIBS passes on this session's libraries, such as renv's. R CMD check sets R_TESTS to a relative path.
  withr::local_envvar(R_LIBS = paste(.libPaths(), collapse = .Platform$path.sep), R_TESTS = "")
  arguments <- c("--vanilla", "predict.R", shQuote(paths[1:2]))
  if (system2(file.path(R.home("bin"), "Rscript"), arguments, stdout = paths[3], stderr = paths[3]) != 0) {
    raise_error("package_failed", "The package fails in a new R process. Name any R package that it needs in ",
                "`packages`. Its output was:\n", paste(utils::tail(readLines(paths[3]), 20), collapse = "\n"))
  }
  utils::read.csv(paths[2], colClasses = c("character", "numeric"))$score
}

check_reproduction <- function(scores, expected) {
  is_equal <- ifelse(is.finite(expected), abs(scores - expected) <= 1e-9 * pmax(1, abs(expected)), is.na(scores))
  differing_rows <- which(!is_equal %in% TRUE)
  if (length(differing_rows)) {
    row <- differing_rows[1]
    raise_error(
      "package_differs", "In a new R process, the package's score differs for ", length(differing_rows), " rows of ",
      "`data`. Row ", row, " has ", scores[row], ", expected ", expected[row], ". The model may use random numbers."
    )
  }
}

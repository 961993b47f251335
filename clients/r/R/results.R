list_results <- function(study) {
  results <- lapply(get_items(study, "results"), function(result) c(result, state = result$job$state))
  build_frame(results, list(
    id = "", step = 0L, title = "", standing = "", main = NA, method_version = 0L, rescored_as = "", state = ""
  ))
}

read_results <- function(study, result) build_estimate_frame(fetch_result(study, result)$figures)

read_result_tables <- function(study, result) extract_tables(fetch_result(study, result)$sections)

read_result_data <- function(study, result) {
  table <- post_json(study, paste0("results/", find_result(study, result)$id, "/table"))
  wait_for_job(study, table$job)
  get_table(study, paste0("result-tables/", table$id))
}

read_summary <- function(study) {
  sections <- get_json(study, "summary")$sections
  # The paragraphs say whether the figures are superseded.
  print_sections(sections)
  invisible(extract_tables(sections))
}

# Returns the run whose ID is `result`, or the main run of that step, once it is scored.
find_result <- function(study, result) {
  for (run in get_items(study, "results")) {
    if (run$id == result || (run$main && run$step == result)) {
      wait_for_job(study, run$job)
      return(run)
    }
  }
  raise_error("results_not_found", "No result with the step or ID \"", result, "\" is open to you at this stage.")
}

fetch_result <- function(study, result) get_json(study, paste0("results/", find_result(study, result)$id))

# One row for each model, set of specimens and measure.
build_estimate_frame <- function(figures) {
  rows <- list()
  for (model in figures$models) {
    analyses <- list_analyses(model)
    for (index in seq_along(analyses)) {
      analysis <- analyses[[index]]
      estimates <- Filter(function(field) is.list(field) && "value" %in% names(field), analysis)
      rows <- c(rows, Map(function(measure, estimate) {
        context <- list(
          model = model$name, team = model[["team"]], role = model$role, step = model[["step"]],
          analysis = names(analyses)[index], measure = measure, estimate = estimate$value,
          confirmatory = model$confirmatory && names(analyses)[index] == "primary"
        )
        c(context, analysis, estimate)
      }, names(estimates), estimates))
    }
  }
  counts <- if (is.null(figures$follow_up)) list(cases = 0L, controls = 0L) else list(events = 0L, censored = 0L)
  build_frame(unname(rows), c(
    list(model = "", team = "", role = "", step = 0L, analysis = "", label = "", confirmatory = NA), counts,
    list(measure = "", estimate = 0, low = 0, high = 0, se = 0, reason = "")
  ))
}

# A model's figures on each set of specimens, named by the kind of analysis.
list_analyses <- function(model) {
  figures <- model$binary %||% model$survival
  groups <- list(
    primary = if (is.null(model$binary)) list(figures$primary) else figures$windows[1],
    window = figures$windows[-1], adjusted = list(figures$adjusted), cohort = figures$cohorts,
    subgroup = figures$subgroups, training = list(figures$training)
  )
  groups <- lapply(groups, Filter, f = Negate(is.null))
  stats::setNames(do.call(c, c(list(list()), groups)), rep(names(groups), lengths(groups)))
}

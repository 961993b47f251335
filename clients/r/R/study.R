get_status <- function(study) {
  status <- build_frame(list(get_json(study, "status")), list(
    name = "", simulated = NA, stage = "", open_step = 0L, role = "", team = "", blind = NA, standing = "",
    waiting_for = "", deadline = ""
  ))
  status$deadline <- as.Date(status$deadline)
  status
}

list_tasks <- function(study) build_frame(get_json(study, "status")$tasks, list(text = "", page = "", subject = ""))

list_releases <- function(study) {
  releases <- build_frame(get_items(study, "releases"), list(
    file = "", title = "", kind = "", step = 0L, team = "", released_at = "", is_correction = NA, superseded_by = ""
  ))
  releases$released_at <- parse_time(releases$released_at)
  releases
}

read_release <- function(study, step = NULL, file = NULL) {
  if (!is.null(step) && !is.null(file)) raise_error("conflicting_options", "Give `step` or `file`, not both.")
  get_table(study, paste0("files/", file %||% find_latest_release(study, step)))
}

find_latest_release <- function(study, step) {
  releases <- list_releases(study)
  releases <- releases[releases$kind != "disclosure", ]
  releases <- releases[releases$step %in% (step %||% max(0, releases$step, na.rm = TRUE)), ]
  if (!nrow(releases)) {
    raise_error("release_not_available", "No such release is open to you yet. list_tasks() says what comes first.")
  }
  if (length(unique(releases$team)) > 1) {
    raise_error("release_ambiguous", "Each team has its own release. Give `file`, from list_releases().")
  }
  releases$file[nrow(releases)]
}

read_template <- function(study) get_table(study, "predictions/template")

list_measurements <- function(study) {
  build_frame(get_items(study, "measurements"), list(id = "", title = "", shape = "", shared = NA, spectra = NA))
}

read_measurements <- function(study, id = NULL) {
  id <- id %||% list_measurements(study)$id
  if (length(id) != 1) {
    raise_error("measurements_ambiguous", "`id` must be one set from list_measurements(), got ", length(id), ".")
  }
  get_table(study, paste0("measurements/", id, "/table.csv"))
}

accept_exposure <- function(study) invisible(post_json(study, "exposures"))

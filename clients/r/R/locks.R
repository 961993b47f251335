register_model <- function(study, name, description, ..., password = read_secret("Password, to sign: "), code = NULL) {
  model <- build_model(name, description, ...)
  statement <- post_json(study, "registration/statement", model)
  entry <- sign_statement(study, "registration", statement, password, code, model = model)
  invisible(entry$receipt)
}

check_predictions <- function(study, predictions, name = NULL, description = NULL, ..., attachments = character()) {
  if (is.data.frame(predictions)) predictions <- write_upload(predictions, "predictions.csv")
  files <- c(file = predictions, stats::setNames(attachments, rep("attachments", length(attachments))))
  model <- resolve_model(study, name, description, ...)
  wait_for_draft(study, upload_files(study, "predictions", files, list(model = model)))
}

check_package <- function(study, package, data, name = NULL, description = NULL, ...) {
  if (inherits(package, "studyvault_package")) {
    if (is.data.frame(data)) data <- select_upload_columns(data, package$markers)
    package <- package$path
  }
  if (is.data.frame(data)) data <- write_upload(data, "markers.csv")
  model <- resolve_model(study, name, description, ...)
  wait_for_draft(study, upload_files(study, "packages", c(package = package, file = data), list(model = model)))
}

lock_package <- function(study, package, data, name = NULL, description = NULL, ..., receipt = ".",
                         outside_knowledge = "", password = read_secret("Password, to sign: "), code = NULL) {
  check_receipt_path(receipt)
  draft <- check_package(study, package, data, name, description, ...)
  lock_draft(study, draft, receipt, outside_knowledge, password, code)
}

lock_draft <- function(study, draft, receipt = ".", outside_knowledge = "",
                       password = read_secret("Password, to sign: "), code = NULL) {
  check_receipt_path(receipt)
  path <- paste0("drafts/", if (is.list(draft)) draft$id else draft)
  lock_id <- get_json(study, path)$lock
  if (!is.null(lock_id) && !nzchar(outside_knowledge)) {
    message("This draft was already locked.")
    return(save_receipt(study, lock_id, receipt))
  }
  statement <- get_json(study, paste0(path, "/statement"))
  declaration <- if (nzchar(trimws(outside_knowledge))) {
    paste("You declare, which makes this lock exploratory:", outside_knowledge)
  } else {
    "You declare none. Outcomes that you know from outside the study go in `outside_knowledge`."
  }
  paragraph <- list(kind = "paragraph", tone = "plain", text = declaration)
  statement$sections <- c(statement$sections, list(list(title = "Outside knowledge", blocks = list(paragraph))))
  lock <- sign_statement(study, paste0(path, "/lock"), statement, password, code, outside_knowledge = outside_knowledge)
  message("Locked, as entry ", lock$receipt$position, " of the ledger.")
  write_receipt(lock$receipt, receipt)
}

list_locks <- function(study) {
  locks <- build_frame(get_items(study, "locks"), list(id = "", team = "", step = 0L, number = 0L, time = ""))
  locks$time <- parse_time(locks$time)
  locks
}

save_receipt <- function(study, lock, receipt = ".") {
  check_receipt_path(receipt)
  write_receipt(get_json(study, paste0("locks/", lock))$receipt, receipt)
}

unblind_self <- function(study, password = read_secret("Password, to sign: "), code = NULL) {
  invisible(sign_statement(study, "unblinding", get_json(study, "unblinding/statement"), password, code)$receipt)
}

print.studyvault_draft <- function(x, ...) {
  print_sections(x$sections)
  cat("Draft", x$id, "passed its check. To lock it, call lock_draft().\n")
  invisible(x)
}

# `password` is evaluated lazily, so its prompt follows the statement.
sign_statement <- function(study, path, statement, password, code, ...) {
  print_sections(statement$sections)
  writeLines(strip_control_characters(paste0("You sign: \"", statement$meaning, ".\"\nDigest: ", statement$digest)))
  signature <- list(digest = statement$digest, password = password, ...)
  if (statement$needs_code) signature$code <- code %||% read_secret("Code from your authenticator app: ")
  post_json(study, path, signature)
}

# `...` has further fields of the API's Model. The site refuses unknown ones.
build_model <- function(name, description, ...) {
  model <- Filter(Negate(is.null), list(name = name, description = description, ...))
  if (!all(nzchar(names(model)))) raise_error("field_unnamed", "Each argument in `...` must be named.")
  # These stay JSON arrays with one element.
  array_fields <- intersect(c("markers", "risk_bounds"), names(model))
  model[array_fields] <- lapply(model[array_fields], function(values) as.list(unname(values)))
  model
}

# In Step 1 the model is the registered one, unless the caller describes another.
resolve_model <- function(study, name, description, ...) {
  if (!is.null(name) || !is.null(description) || ...length()) return(build_model(name, description, ...))
  team <- get_json(study, "team")
  if (!is.null(team$registered) && identical(get_status(study)$open_step, 1L)) return(team$registered)
  raise_error("model_required", if (nzchar(team$obstacle)) team$obstacle else "Give `name` and `description`.")
}

# Other columns, such as the outcomes of the team's own training data, are not sent.
select_upload_columns <- function(data, markers) {
  data <- as.data.frame(data)
  list2DF(encode_logicals(data[intersect(names(data), c("code", "score", "call", "failed", markers))]))
}

write_upload <- function(table, file_name) {
  directory <- tempfile()
  dir.create(directory)
  write_csv(table, file.path(directory, file_name))
}

wait_for_draft <- function(study, draft) {
  wait_for_job(study, draft$job)
  draft <- get_json(study, paste0("drafts/", draft$id))
  problems <- build_problem_frame(draft$report$problems)
  if (nrow(problems)) {
    row <- ifelse(is.na(problems$row), "", paste0("Row ", problems$row, ": "))
    column <- ifelse(is.na(problems$column), "", paste0(problems$column, ": "))
    lines <- paste(utils::head(paste0(row, column, problems$message), 20), collapse = "\n")
    raise_error("bad_input", "The check failed (problems: ", nrow(problems), "). Row 1 is the header.\n", lines, problems = problems)
  }
  structure(draft, class = "studyvault_draft")
}

check_receipt_path <- function(path) {
  directory <- if (dir.exists(path) || endsWith(path, "/")) path else dirname(path)
  if (!dir.exists(directory) || file.access(directory, 2) != 0) {
    raise_error("directory_missing", "`receipt` must be in a writable directory, got \"", directory, "\".")
  }
}

# An earlier receipt is evidence, so a different file is never overwritten.
write_receipt <- function(receipt, path) {
  if (dir.exists(path)) path <- file.path(path, paste0("receipt-public-", receipt$position, ".json"))
  bytes <- charToRaw(enc2utf8(encode_json(receipt)))
  target <- path
  suffix <- 1
  while (file.exists(target) && !identical(readBin(target, "raw", length(bytes) + 1), bytes)) {
    suffix <- suffix + 1
    target <- sub("(\\.[[:alnum:]]+)?$", paste0("-", suffix, "\\1"), path)
  }
  writeBin(bytes, target)
  message("The receipt is in ", target, ". Keep it outside the site.")
  invisible(target)
}

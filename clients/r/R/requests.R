# `path` is relative to the study unless it starts with a slash. `add_body` modifies the httr2 request.
send_request <- function(study, path, method = "GET", add_body = identity, retry = TRUE) {
  if (!startsWith(path, "/")) {
    if (!inherits(study, "studyvault_connection")) {
      raise_error("not_signed_in", "`study` must be the value of sign_in() or connect_study().")
    }
    path <- paste0("/studies/", study$id, "/", path)
  }
  request <- httr2::request(paste0(study$url, "/api/v1", path)) |>
    add_body() |>
    httr2::req_method(method) |>
    # A redirect would send the password to another address.
    httr2::req_options(followlocation = FALSE, connecttimeout = 15, low_speed_time = 300, low_speed_limit = 1) |>
    httr2::req_error(is_error = function(response) FALSE)
  # Plain HTTP must not leave the machine through a proxy.
  if (startsWith(study$url, "http:")) request <- httr2::req_options(request, noproxy = "*")
  if (!is.null(study$key)) {
    token <- session$tokens[[study$key]] %||% raise_error("not_signed_in", "`study` is signed out. Sign in again.")
    request <- httr2::req_auth_bearer_token(request, token)
  }
  if (retry) {
    is_transient <- function(response) httr2::resp_status(response) %in% 502:504
    # The default backoff is random, and would advance the user's random seed.
    request <- httr2::req_retry(request, max_tries = 3, is_transient = is_transient, backoff = identity)
  }
  response <- tryCatch(httr2::req_perform(request), error = function(error) {
    raise_error("connection_failed", "The connection to ", study$url, " failed: ", conditionMessage(error))
  })
  if (httr2::resp_status(response) >= 300) raise_api_error(response)
  response
}

raise_api_error <- function(response) {
  error <- parse_json_response(response)
  advice <- if (identical(error$code, "exposure_not_accepted")) " To go on, call accept_exposure()."
  raise_error(error$code %||% "unknown", error$message, advice, problems = build_problem_frame(error$problems))
}

parse_json_response <- function(response) {
  # Otherwise the request would be sent inside tryCatch, which would replace its error.
  force(response)
  tryCatch(httr2::resp_body_json(response), error = function(error) {
    status <- httr2::resp_status(response)
    raise_error("response_not_json", response$url, " returned HTTP ", status, " without a StudyVault response.")
  })
}

# A cut-off needs 17 significant digits to stay the same double, and jsonlite 1.8.4 writes at most 15.
encode_json <- function(value) {
  encode_doubles <- function(numbers) {
    if (!all(is.finite(numbers))) raise_error("invalid", "A number must be finite, got ", toString(numbers), ".")
    items <- lapply(sprintf("%.17g", numbers), structure, class = "json")
    if (length(items) == 1) items[[1]] else items
  }
  value <- rapply(list(value), encode_doubles, "numeric", how = "replace")[[1]]
  as.character(jsonlite::toJSON(value, auto_unbox = TRUE, null = "null", json_verbatim = TRUE))
}

get_json <- function(study, path) parse_json_response(send_request(study, path))

post_json <- function(study, path, body = NULL, retry = TRUE) {
  json <- if (is.null(body)) "{}" else encode_json(body)
  add_body <- function(request) httr2::req_body_raw(request, charToRaw(enc2utf8(json)), "application/json")
  response <- send_request(study, path, "POST", add_body, retry)
  if (httr2::resp_status(response) != 204) parse_json_response(response)
}

# `files` is a character vector of paths, named by form field.
upload_files <- function(study, path, files, settings) {
  absent <- files[!utils::file_test("-f", files)]
  if (length(absent)) raise_error("file_missing", "No such file: ", quote_names(absent), ".")
  fields <- c(lapply(files, curl::form_file), settings = encode_json(settings))
  add_body <- function(request) do.call(httr2::req_body_multipart, c(list(request), fields))
  parse_json_response(send_request(study, path, "POST", add_body))
}

get_items <- function(study, path) {
  items <- list()
  offset <- 0L
  while (!is.null(offset)) {
    page <- get_json(study, paste0(path, "?offset=", offset))
    items <- c(items, page$items)
    offset <- page[["next"]]
  }
  items
}

get_table <- function(study, path) parse_csv(httr2::resp_body_raw(send_request(study, path)))

wait_for_job <- function(study, job) {
  delay <- 0.05
  while (job$pending) {
    Sys.sleep(delay)
    delay <- min(delay * 1.3, 2)
    job <- get_json(study, paste0("jobs/", job$id))
  }
  if (job$state != "done") raise_error("job_failed", "Job ", job$id, " ended as ", job$state, ". ", job$cause)
}

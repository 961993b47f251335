# Tokens are kept here and not in a connection, so no saved workspace or model package can contain one.
session <- new.env()
session$tokens <- list()

sign_in <- function(url = Sys.getenv("STUDYVAULT_URL"), email, study = NULL,
                    password = read_secret("Password: "), code = NULL, days = 1) {
  site <- list(url = parse_server_url(url))
  credentials <- list(email = email, password = password, label = "R", days = days)
  request_tokens <- function(code) post_json(site, "/tokens", c(credentials, code = code), retry = FALSE)$tokens
  tokens <- tryCatch(request_tokens(code %||% ""), studyvault_error = function(error) {
    if (error$code != "code_required") stop(error)
    request_tokens(read_secret("Code from your authenticator app: "))
  })

  study_tokens <- Filter(function(token) !is.null(token$study), tokens)
  matches <- Filter(function(token) {
    is.null(study) || tolower(study) %in% tolower(c(token$study, token$study_name))
  }, study_tokens)
  selected <- if (length(matches) == 1) matches[[1]]
  for (token in tokens) {
    if (!identical(token$id, selected$id)) sign_out(create_connection(site$url, token$secret, token_id = token$id))
  }
  if (!length(study_tokens)) raise_error("no_token_scope", email, " is not a member of any study.")
  if (is.null(selected)) {
    choices <- vapply(study_tokens, function(token) paste0("\"", token$study_name, "\" (", token$study, ")"), "")
    raise_error("study_ambiguous", "`study` must be the name or ID of one of: ", toString(choices), ".")
  }
  create_connection(site$url, selected$secret, selected$study, selected$study_name, selected$id)
}

connect_study <- function(url = Sys.getenv("STUDYVAULT_URL"), token = Sys.getenv("STUDYVAULT_TOKEN")) {
  if (!is_string(token) || !nzchar(token)) {
    raise_error("not_signed_in", "`token` is empty. Set STUDYVAULT_TOKEN, or call sign_in().")
  }
  connection <- create_connection(parse_server_url(url), token)
  studies <- get_items(connection, "/studies")
  if (length(studies) != 1) raise_error("study_ambiguous", "`token` must be a study's, not an administrator's.")
  connection[c("id", "name")] <- studies[[1]][c("id", "name")]
  connection
}

sign_out <- function(study) {
  if (!is.null(study$token_id)) send_request(study, paste0("/tokens/", study$token_id), "DELETE", retry = FALSE)
  session$tokens[[study$key]] <- NULL
  invisible()
}

print.studyvault_connection <- function(x, ...) {
  cat(strip_control_characters(paste0("Study \"", x$name, "\" (", x$id, ") at ", x$url, "\n")))
  invisible(x)
}

create_connection <- function(url, token, id = NULL, name = NULL, token_id = NULL) {
  # Unlike a counter, this differs between R sessions, and it leaves the random seed alone.
  key <- basename(tempfile("token"))
  session$tokens[[key]] <- token
  structure(list(url = url, key = key, id = id, name = name, token_id = token_id), class = "studyvault_connection")
}

# Returns the origin of `url`. Refuses plain HTTP except to a loopback host.
parse_server_url <- function(url) {
  if (is_string(url) && !grepl("://", url, fixed = TRUE)) url <- paste0("https://", url)
  pattern <- "^(https?)://([a-z0-9._-]+|\\[[0-9a-f:]+\\])(:[0-9]+)?([/?#].*)?$"
  parts <- if (is_string(url)) regmatches(tolower(url), regexec(pattern, tolower(url)))[[1]]
  if (!length(parts)) {
    raise_error("server_url_invalid", "`url` must be the site's address, such as https://studies.example.org.")
  }
  if (parts[2] == "http" && !grepl("^(localhost|127(\\.[0-9]{1,3}){3}|\\[::1\\])$", parts[3])) {
    raise_error("server_url_insecure", "Plain HTTP would expose your password and data. Use https://", parts[3], ".")
  }
  paste0(parts[2], "://", parts[3], parts[4])
}

# Reads from a hidden prompt, or one line of standard input if that is not a terminal.
read_secret <- function(prompt) {
  secret <- if (interactive() || isatty(stdin())) {
    askpass::askpass(prompt)
  } else {
    # A second connection would miss the lines that the first has buffered.
    session$input <- session$input %||% file("stdin", "r")
    readLines(session$input, 1, encoding = "UTF-8")
  }
  if (!length(secret)) raise_error("input_missing", "No input was given for \"", trimws(prompt), "\"")
  secret
}

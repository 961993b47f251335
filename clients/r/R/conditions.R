# Signals a `studyvault_error`. `code` is stable, and `problems` is a data frame or NULL.
raise_error <- function(code, ..., problems = NULL) {
  message <- strip_control_characters(paste0(...))
  stop(errorCondition(message, code = code, problems = problems, class = "studyvault_error"))
}

# Other users' text could otherwise start a terminal escape sequence.
strip_control_characters <- function(text) gsub("[^\\P{Cc}\n]", " ", text, perl = TRUE)

quote_names <- function(names) paste0("\"", names, "\"", collapse = ", ")

is_string <- function(value) is.character(value) && length(value) == 1 && !is.na(value)

`%||%` <- function(value, default) if (is.null(value)) default else value

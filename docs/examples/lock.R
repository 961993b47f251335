# Check predictions and lock them: Rscript lock.R predictions.csv model.json
library(httr)
files <- commandArgs(trailingOnly = TRUE)

api <- function(verb, path, ...) {
  response <- VERB(verb, paste0(Sys.getenv("STUDYVAULT_URL"), "/api/v1", path),
                   add_headers(Authorization = paste("Bearer", Sys.getenv("STUDYVAULT_TOKEN"))), ...)
  answer <- jsonlite::fromJSON(content(response, "text", encoding = "UTF-8"), simplifyDataFrame = FALSE)
  if (http_error(response)) stop(answer$message, call. = FALSE)
  answer
}
input <- file("stdin", "r")
ask <- function(question) if (interactive() || isatty(stdin())) askpass::askpass(question) else readLines(input, 1)

study <- paste0("/studies/", api("GET", "/studies")$items[[1]]$id)
settings <- paste(c('{"model":', readLines(files[2], warn = FALSE, encoding = "UTF-8"), "}"), collapse = "\n")
draft <- api("POST", paste0(study, "/predictions"), body = list(file = upload_file(files[1]), settings = settings))
path <- paste0(study, "/drafts/", draft$id)
while (draft$job$pending) {
  Sys.sleep(0.3)
  draft <- api("GET", path)
}
for (problem in draft$report$problems) message(paste(c(problem$row, problem$column, problem$message), collapse = ": "))

statement <- api("GET", paste0(path, "/statement")) # Refused unless the draft passed
for (section in statement$sections) for (block in section$blocks) {
  if (block$kind == "table") print(noquote(rbind(block$columns, block$rows))) else cat(block$text, "\n")
}
cat(statement$meaning, "\n")
signature <- list(digest = statement$digest, password = ask("Password, to sign: "))
if (statement$needs_code) signature$code <- ask("Code: ")
lock <- api("POST", paste0(path, "/lock"), body = signature, encode = "json")
jsonlite::write_json(lock$receipt, "receipt.json", auto_unbox = TRUE)

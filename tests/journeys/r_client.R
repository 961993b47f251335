# Run by test_model_clients.py, in Step 2. Standard input has the password, once for each prompt.
library(studyvault)
get_error <- function(expression) tryCatch({ expression; stop("No error") }, studyvault_error = identity)
advance_study <- function() httr2::req_perform(httr2::request(paste0(Sys.getenv("STUDYVAULT_URL"), "/advance")))
email <- Sys.getenv("STUDYVAULT_EMAIL")

stopifnot(
  get_error(sign_in(email = email, password = "a guess"))$code == "wrong_credentials",
  get_error(sign_in(email = email, study = "Another"))$code == "study_ambiguous"
)

# Bea locks predictions, with a token.
bea <- connect_study()
token <- Sys.getenv("STUDYVAULT_TOKEN")
stopifnot(
  get_status(bea)$team == "Beta", nrow(list_tasks(bea)) > 0, nrow(list_results(bea)) == 0,
  !anyNA(list_releases(bea)$released_at), !length(grepRaw(token, serialize(bea, NULL), fixed = TRUE)),
  get_error(read_results(bea, 2))$code == "results_not_found"
)
predictions <- merge(read_template(bea)["code"], read_measurements(bea)[c("code", "HE4")])
predictions$score <- predictions$HE4 / 3
check <- function(rows, ...) check_predictions(bea, rows, "HE4 \u00f7 3", "One marker.", markers = "HE4", cutoff = 1 / 3, ...)
problems <- get_error(check(within(predictions, score[2] <- NA)))$problems
stopifnot(problems$row == 3, problems$column == "score", get_error(check(predictions, cutof = 1))$code == "invalid")
for (name in c("a.txt", "b.txt")) writeLines(name, name)
draft <- check(predictions, attachments = c("a.txt", "b.txt"))
stopifnot(
  identical(draft$asked$model$cutoff, 1 / 3), identical(unlist(draft$asked$attachment_names), c("a.txt", "b.txt")),
  get_error(lock_draft(bea, draft, "absent/receipt.json"))$code == "directory_missing",
  get_error(lock_draft(bea, draft, password = "a guess"))$code == "refused", !2 %in% list_locks(bea)$step
)
writeLines("earlier", "bea.json")
stopifnot(lock_draft(bea, draft, "bea.json") == "bea-2.json", lock_draft(bea, draft, "bea.json") == "bea-2.json")

# Ada follows the vignette.
options(studyvault.evaluate_vignette = TRUE)
knitr::opts_knit$set(root.dir = getwd())
knitr::opts_hooks$set(label = function(options) {
  if (options$label == "results") advance_study()
  options
})
knitr::knit(commandArgs(trailingOnly = TRUE), "vignette.md", quiet = TRUE)
stopifnot(file.copy(receipt, "ada.json"))
scores <- predict(fit, measurements, type = "response")
jsonlite::write_json(
  list(results = results, specimens = specimens, scores = as.list(setNames(scores, measurements$code))),
  "output.json", auto_unbox = TRUE, digits = I(17)
)
stopifnot(length(read_result_tables(study, 2)) > 0, length(read_summary(bea)) > 0)
sign_out(study)
stopifnot(get_error(get_status(study))$code == "not_signed_in")

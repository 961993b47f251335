# Usage: Rscript predict.R INPUT.csv OUTPUT.csv
# model.rds holds `predict_scores`, a function of a data frame, and `prototype`, its markers with no rows.
paths <- commandArgs(trailingOnly = TRUE)
model <- readRDS("model.rds")
for (package in model$packages) suppressPackageStartupMessages(library(package, character.only = TRUE))

# The input has numbers only. Each marker gets back the type that it had in training.
restore_type <- function(values, prototype) {
  if (is.numeric(prototype)) return(values)
  if (is.logical(prototype)) return(c(FALSE, TRUE)[match(values, 0:1)])
  labels <- levels(prototype)
  factor(labels[match(values, as.numeric(labels))], labels, ordered = is.ordered(prototype))
}

input <- utils::read.csv(paths[1], colClasses = "character", check.names = FALSE, na.strings = "", encoding = "UTF-8")
numbers <- list2DF(lapply(input[names(model$prototype)], as.numeric))
markers <- list2DF(Map(restore_type, numbers, model$prototype))

# A level that training did not have is not a missing value. Its row gets no score.
is_valid <- rowSums(is.na(markers) & !is.na(numbers)) == 0
scores <- rep(NA_real_, nrow(input))
if (any(is_valid)) {
  values <- model$predict_scores(markers[is_valid, , drop = FALSE])
  stopifnot(is.numeric(values), length(values) == sum(is_valid))
  scores[is_valid] <- values
}
output <- data.frame(id = input$id, score = ifelse(is.finite(scores), sprintf("%.17g", scores), ""))
utils::write.csv(output, paths[2], row.names = FALSE, quote = 1)

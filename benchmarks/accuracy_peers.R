# Reads a task a line, and prints pROC's seconds and answer.
suppressMessages(library(pROC))
file <- commandArgs(trailingOnly = TRUE)
input <- file("stdin", "r")
while (length(task <- readLines(input, 1))) {
  columns <- matrix(readBin(file, "double", file.size(file) / 8), ncol = 3)
  curve <- function(i) roc(columns[, 1], columns[, i], levels = c(0, 1), direction = "<", quiet = TRUE)
  seconds <- system.time(
    answer <- if (task == "intervals") {
      fitted <- curve(2)
      ci.se(fitted, specificities = 0.98, boot.n = 2000, progress = "none")
      as.numeric(ci.auc(fitted, method = "bootstrap", boot.n = 2000, progress = "none"))[c(1, 3)]
    } else {
      unname(roc.test(curve(2), curve(3), paired = TRUE, method = "delong")$statistic)
    }
  )[["elapsed"]]
  cat(jsonlite::toJSON(list(seconds, answer), auto_unbox = TRUE, digits = NA), "\n")
  flush(stdout())
}

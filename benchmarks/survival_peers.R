# Reads "task rows" a line, and prints the survival package's seconds and answer.
suppressMessages({library(survival); library(prodlim)})
file <- commandArgs(trailingOnly = TRUE)
input <- file("stdin", "r")
while (length(line <- readLines(input, 1))) {
  words <- strsplit(line, " ")[[1]]
  columns <- matrix(readBin(file, "double", file.size(file) / 8), nrow = as.integer(words[2]))
  y <- Surv(columns[, 1], columns[, 2])
  x <- columns[, -(1:2), drop = FALSE]
  control <- coxph.control()
  seconds <- system.time(
    answer <- if (words[1] == "coxph.fit") {
      vapply(seq_len(ncol(x)), function(j) {
        coxph.fit(x[, j, drop = FALSE], y, NULL, NULL, NULL, control, NULL, "efron", NULL, resid = FALSE)$coefficients
      }, 0)
    } else if (words[1] == "Score") {
      data <- data.frame(time = columns[, 1], event = columns[, 2])
      scores <- riskRegression::Score(list(plogis(x[, 1])), Surv(time, event) ~ 1, data, times = 1, null.model = FALSE)
      c(scores$AUC$score$AUC, scores$Brier$score$Brier)
    } else {
      risk <- x[, 1]
      fit <- if (words[1] == "concordance") concordance(y ~ risk, reverse = TRUE) else concordancefit(y, risk, reverse = TRUE)
      c(fit$concordance, sqrt(fit$var))
    }
  )[["elapsed"]]
  cat(jsonlite::toJSON(list(seconds, unname(answer)), auto_unbox = TRUE, digits = NA), "\n")
  flush(stdout())
}

# Reads a number of permutations a line, and prints multtest's seconds and adjusted p-values.
suppressMessages(library(multtest))
given <- commandArgs(trailingOnly = TRUE)
columns <- matrix(readBin(given[1], "double", file.size(given[1]) / 8), nrow = as.integer(given[2]))
features <- t(columns[, -1])
input <- file("stdin", "r")
while (length(line <- readLines(input, 1))) {
  seconds <- system.time(
    capture.output(found <- mt.maxT(features, columns[, 1], test = "wilcoxon", B = as.integer(line)))
  )[["elapsed"]]
  cat(jsonlite::toJSON(list(seconds, found$adjp[order(found$index)]), auto_unbox = TRUE, digits = NA), "\n")
  flush(stdout())
}

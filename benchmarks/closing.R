# Given a CSV of one step's specimens, prints pROC's seconds for its tables, and their AUCs and DeLong z.
suppressMessages(library(pROC))
input <- file("stdin", "r")
while (length(path <- readLines(input, 1))) {
  d <- read.csv(path, check.names = FALSE)
  pairs <- read.csv(paste0(path, ".pairs"))
  curve <- function(id, window, keep = TRUE) {
    rows <- keep & d$window %in% c(0, window)
    roc(d$window[rows] > 0, d[rows, paste0("score.", id)], levels = c(FALSE, TRUE), direction = "<", quiet = TRUE)
  }
  having <- function(kind) sub("^[a-z]+[.]", "", grep(paste0("^", kind), names(d), value = TRUE))
  seconds <- system.time({
    for (id in having("call")) for (window in 0:2) {
      calls <- na.omit(d[d$window == window, paste0("call.", id)])
      binom.test(sum(calls), length(calls))
    }
    areas <- sapply(having("score"), function(id) sapply(1:2, function(window) {
      fitted <- curve(id, window)
      ci.se(fitted, specificities = 0.98, boot.n = 2000, progress = "none")
      ci.auc(fitted)[2]
    }))
    z <- mapply(function(a, b) {
      both <- complete.cases(d[paste0("score.", c(a, b))])
      first <- curve(a, 1, both); second <- curve(b, 1, both)
      roc.test(first, second, paired = TRUE, method = "specificity", specificity = 0.98, boot.n = 2000, progress = "none")
      roc.test(first, second, paired = TRUE, method = "delong")$statistic
    }, pairs$a, pairs$b)
  })[["elapsed"]]
  cat(jsonlite::toJSON(list(seconds, unname(c(areas, z))), auto_unbox = TRUE, digits = NA), "\n")
  flush(stdout())
}

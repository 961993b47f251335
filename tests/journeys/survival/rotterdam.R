# The expected values of test_rotterdam.py. Run: Rscript rotterdam.R FOLDER_OF_THE_TWO_FILES
library(survival)
options(digits = 10)
read <- function(name) read.csv(file.path(commandArgs(TRUE)[1], name))
r <- transform(read("rotterdam.csv"), time = ifelse(recur == 1, rtime, dtime), event = pmax(recur, death), large = size != "<=20")
g <- transform(read("gbsg.csv"), time = rfstime, event = status, large = size > 20)
features <- function(d) cbind(log1p(d$nodes), log1p(d$pgr), d$grade, d$large)
x <- scale(features(r))
z <- apply(x, 2, function(column) coef(summary(coxph(Surv(time, event) ~ column, r)))[, "z"])
r$score <- drop(x %*% z)
g$score <- drop(scale(features(g), attr(x, "scaled:center"), attr(x, "scaled:scale")) %*% z)
g$group <- cut(g$score, c(-Inf, 0, 30, Inf), right = FALSE)
fit <- function(formula) coxph(formula, g)
paired <- function(a, b, ...) {
  both <- concordance(a, b, ...)
  c(coef(both), z = sum(coef(both) * c(1, -1)) / sqrt(drop(c(1, -1) %*% vcov(both) %*% c(1, -1))))
}
model <- fit(Surv(time, event) ~ score)
print(list(
  apparent = coef(concordance(Surv(time, event) ~ score, r, reverse = TRUE)),
  harrell = with(concordance(Surv(time, event) ~ score, g, reverse = TRUE), c(concordance, sqrt(var))),
  uno = coef(concordance(Surv(time, event) ~ score, g, reverse = TRUE, timewt = "n/G2", ymax = 1825)),
  per_sd = exp(c(coef(model), confint(model)) * sd(g$score)),
  against_nodes = paired(model, fit(Surv(time, event) ~ nodes)),
  against_grade = paired(model, fit(Surv(time, event) ~ grade)),
  log_rank = survdiff(Surv(time, event) ~ group, g)$chisq,
  curves = with(summary(survfit(Surv(time, event) ~ group, g, conf.type = "log-log"), times = 1825), cbind(surv, lower, upper)),
  at_risk = summary(survfit(Surv(time, event) ~ group, g), times = seq(0, 2500, 500), extend = TRUE)$n.risk
))

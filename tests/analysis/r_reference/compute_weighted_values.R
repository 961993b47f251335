# Simulates weighted.csv, and computes weighted.json from it with survival and survey.
# Run from this directory: Rscript compute_weighted_values.R
suppressMessages({library(survival); library(survey); library(jsonlite)})
set.seed(21)
n <- 240
x <- round(rnorm(n), 1)
latent <- cbind(rexp(n, 0.02 * exp(0.8 * x)), rexp(n, 0.015), rexp(n, 0.01))
d <- data.frame(time = ceiling(apply(latent, 1, min)), event = c(1, 2, 0)[apply(latent, 1, which.min)],
                risk = round(plogis(-0.8 + x), 3), weight = sample(c(1, 2.5, 6), n, TRUE), group = (x > 0) + (x > 1))
d$entry <- floor(d$time * runif(n) * (runif(n) < 0.3))
write.csv(d, "weighted.csv", row.names = FALSE)
d$id <- seq_len(n)
horizon <- 25

curve <- summary(survfit(Surv(entry, time, factor(event)) ~ 1, d, weights = weight, id = id), times = horizon)
cox <- coxph(Surv(entry, time, event == 1) ~ risk, d, weights = weight, id = id, robust = TRUE)
pairs <- concordance(Surv(entry, time, event == 1) ~ risk, d, weights = weight, reverse = TRUE)
uno <- concordance(Surv(time, event == 1) ~ risk, d, weights = weight, reverse = TRUE, timewt = "n/G2", ymax = horizon)
expanded <- finegray(Surv(time, factor(event)) ~ ., d, etype = 1)
expanded <- subset(expanded, fgstart < horizon)
slope <- coxph(Surv(fgstart, pmin(fgstop, horizon), fgstatus & fgstop <= horizon) ~ log(-log(1 - risk)), expanded,
               weights = fgwt, cluster = id)
log_rank <- coxph(Surv(entry, time, event == 1) ~ factor(group), d, weights = weight, id = id, robust = TRUE, ties = "breslow")

design <- svydesign(ids = ~1, weights = ~weight, data = transform(d, case = event == 1, call = as.numeric(risk >= 0.3)))
sensitivity <- svymean(~call, subset(design, case))
logistic <- svyglm(case ~ qlogis(risk), design, family = quasibinomial, epsilon = 1e-14)
area <- concordance(as.numeric(event == 1) ~ risk, d, weights = weight)

write_json(list(horizon = horizon, incidence = curve$pstate[2], incidence_se = curve$std.err[2],
                beta = unname(coef(cox)), beta_se = sqrt(cox$var[1]), c = pairs$concordance, uno_c = uno$concordance,
                fine_gray_slope = unname(coef(slope)), fine_gray_slope_se = sqrt(slope$var[1]), log_rank = log_rank$rscore[1],
                sensitivity = unname(coef(sensitivity)), sensitivity_se = SE(sensitivity)[1],
                logistic_slope = unname(coef(logistic)[2]), logistic_slope_se = unname(SE(logistic)[2]), auc = area$concordance),
           "weighted.json", digits = 12, auto_unbox = TRUE, pretty = TRUE)

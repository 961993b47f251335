# Computes values.json from the CSV files of this directory. Run it here: Rscript compute_values.R
# It needs the packages pROC, survival and jsonlite.

suppressPackageStartupMessages({
  library(pROC)
  library(survival)
})
by_name <- function(names, fun) sapply(names, fun, simplify = FALSE)

# Accuracy

accuracy <- read.csv("accuracy.csv")
is_case <- accuracy$outcome == 1
markers <- c("continuous", "tied", "skewed")
fit_roc <- function(marker, rows = TRUE) {
  roc(accuracy$outcome[rows], accuracy[[marker]][rows], levels = 0:1, direction = "<")
}
curves <- by_name(markers, fit_roc)

describe_marker <- function(marker) {
  curve <- curves[[marker]]
  compute_partial_auc <- function(correct) {
    as.numeric(auc(curve, partial.auc = c(1, 0.9), partial.auc.correct = correct))
  }
  list(
    auc = as.numeric(auc(curve)),
    se = sqrt(var(curve, method = "delong")),
    wald_ci = as.numeric(ci.auc(curve, method = "delong"))[c(1, 3)],
    partial_auc = compute_partial_auc(FALSE),
    standardised_partial_auc = compute_partial_auc(TRUE),
    at_specificity = lapply(c(0.8, 0.9, 0.98), function(target) {
      list(
        specificity = target,
        cut = unname(quantile(curve$controls, target, type = 1)),
        sensitivity = max(curve$sensitivities[curve$specificities >= target]),
        achieved_specificity = min(curve$specificities[curve$specificities >= target]),
        interpolated = coords(curve, target, input = "specificity", ret = "sensitivity")$sensitivity
      )
    })
  )
}

compare_markers <- function(pair) {
  first <- curves[[pair[1]]]
  second <- curves[[pair[2]]]
  test <- roc.test(first, second, method = "delong", paired = TRUE)
  list(
    markers = pair,
    covariance = cov(first, second, method = "delong"),
    z = unname(test$statistic),
    p = test$p.value
  )
}

first_call <- accuracy$continuous >= 0.75
second_call <- accuracy$tied >= 2
describe_class <- function(rows) {
  first <- (first_call == is_case)[rows]
  second <- (second_call == is_case)[rows]
  list(
    count = sum(first),
    total = length(first),
    ci = as.numeric(binom.test(sum(first), length(first))$conf.int),
    # The exact McNemar test is the binomial test on the discordant pairs.
    mcnemar_p = binom.test(sum(first & !second), sum(first != second))$p.value,
    fisher_p_by_site = fisher.test(table(first, accuracy$site[rows]))$p.value
  )
}

log_odds <- accuracy$continuous - 3
sampling_offset <- qlogis(mean(is_case)) - qlogis(0.05)
fit_logistic <- function(formula) coef(glm(formula, binomial, control = list(epsilon = 1e-14)))

# Wilcoxon scan

features <- read.csv("features.csv")
wilcoxon_tests <- lapply(unname(features[-1]), function(x) {
  wilcox.test(x[features$outcome == 1], x[features$outcome == 0], exact = FALSE, correct = TRUE)
})
wilcoxon_p <- sapply(wilcoxon_tests, `[[`, "p.value")

# Survival

cohort <- read.csv("survival.csv")
response <- Surv(cohort$time, cohort$event)
strict <- coxph.control(eps = 1e-12, toler.chol = 1e-13, iter.max = 100)

describe_cox <- function(feature) {
  fit <- summary(coxph(response ~ cohort[[feature]], ties = "efron", control = strict))
  list(
    beta = fit$coefficients[1, "coef"],
    se = fit$coefficients[1, "se(coef)"],
    wald_p = fit$coefficients[1, "Pr(>|z|)"],
    score_p = unname(fit$sctest["pvalue"]),
    p = unname(fit$logtest["pvalue"])
  )
}

describe_concordance <- function(fit) list(c = unname(fit$concordance), se = sqrt(drop(fit$var)))
fit_concordance <- function(feature) {
  concordance(response ~ cohort[[feature]], reverse = TRUE, influence = 1)
}
harrell <- by_name(c("x1", "x2"), fit_concordance)
curve <- survfit(response ~ 1, conf.type = "log-log")
log_rank <- survdiff(response ~ cohort$group)

values <- list(
  versions = list(
    R = as.character(getRversion()),
    pROC = as.character(packageVersion("pROC")),
    survival = as.character(packageVersion("survival"))
  ),
  markers = by_name(markers, describe_marker),
  paired = combn(markers, 2, compare_markers, simplify = FALSE),
  unpaired_z = unname(roc.test(
    fit_roc("continuous", accuracy$site == 1), fit_roc("continuous", accuracy$site == 2),
    method = "delong", paired = FALSE
  )$statistic),
  calls = list(sensitivity = describe_class(is_case), specificity = describe_class(!is_case)),
  calibration = list(
    intercept = unname(fit_logistic(is_case ~ offset(log_odds + sampling_offset))),
    slope = unname(fit_logistic(is_case ~ log_odds)[2])
  ),
  wilcoxon = list(
    u = unname(sapply(wilcoxon_tests, `[[`, "statistic")),
    p = wilcoxon_p,
    q = p.adjust(wilcoxon_p, "BH"),
    holm = p.adjust(wilcoxon_p, "holm")
  ),
  cox = by_name(paste0("x", 1:4), describe_cox),
  clustered_cox_se = sqrt(drop(
    coxph(response ~ x1, cohort, cluster = subject, ties = "efron", control = strict)$var
  )),
  concordance = list(
    harrell = lapply(harrell, function(fit) c(describe_concordance(fit), as.list(fit$count[1:3]))),
    difference_se = sqrt(sum((harrell$x1$dfbeta - harrell$x2$dfbeta)^2)),
    clustered = describe_concordance(concordance(response ~ x1, cohort, reverse = TRUE, cluster = subject)),
    uno = describe_concordance(concordance(response ~ x1, cohort, reverse = TRUE, timewt = "n/G2", ymax = 36))
  ),
  kaplan_meier = list(
    time = curve$time,
    at_risk = curve$n.risk,
    events = curve$n.event,
    censored = curve$n.censor,
    survival = curve$surv,
    lower = curve$lower,
    upper = curve$upper,
    median = unname(summary(curve)$table["median"])
  ),
  log_rank = list(
    chi2 = log_rank$chisq,
    p = pchisq(log_rank$chisq, length(log_rank$n) - 1, lower.tail = FALSE),
    observed = log_rank$obs,
    expected = log_rank$exp
  )
)
jsonlite::write_json(values, "values.json", auto_unbox = TRUE, digits = NA, na = "null", pretty = TRUE)

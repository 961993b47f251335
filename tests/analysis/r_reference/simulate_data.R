# Writes the simulated data sets of this directory. Run it here: Rscript simulate_data.R

set.seed(20260101)
write_table <- function(table, name) write.csv(table, name, row.names = FALSE, quote = FALSE, na = "")

# 57 cases and 143 controls. No specificity that the tests use is a whole number of controls.
outcome <- sample(rep(1:0, c(57, 143)))
shared <- rnorm(200)
write_table(data.frame(
  outcome = outcome,
  continuous = round(0.6 * shared + 0.8 * rnorm(200) + 1.5 * outcome, 6),
  tied = round(2 * (0.6 * shared + 0.8 * rnorm(200) + outcome)),
  skewed = round(exp(rnorm(200, 0.6 * outcome, 1 + outcome)), 6),
  site = sample(1:2, 200, replace = TRUE)
), "accuracy.csv")

# 12 features with effects from -1 to 2 SD. Every second one has ties, and every third has missing values.
outcome <- sample(rep(1:0, c(22, 38)))
features <- round(matrix(rnorm(60 * 12), 60) + outer(outcome, seq(-1, 2, length.out = 12)), 4)
features[, c(FALSE, TRUE)] <- round(features[, c(FALSE, TRUE)])
features[col(features) %% 3 == 0 & runif(length(features)) < 0.1] <- NA
colnames(features) <- paste0("x", 1:12)
write_table(data.frame(outcome, features), "features.csv")

# Times are whole months, so events tie with each other and with censorings.
x1 <- round(rnorm(120), 4)
x2 <- round(rnorm(120))
event_time <- rexp(120, exp(0.8 * x1 - 0.4 * x2) / 24)
censoring_time <- runif(120, 0, 72)
write_table(data.frame(
  time = ceiling(pmin(event_time, censoring_time)),
  event = as.integer(event_time <= censoring_time),
  group = findInterval(x1 + rnorm(120), c(-0.5, 0.5)),
  subject = sample(70, 120, replace = TRUE),
  x1 = x1,
  x2 = x2,
  x3 = round(exp(rnorm(120)), 4),
  x4 = ifelse(runif(120) < 0.1, NA, rbinom(120, 1, 0.4))
), "survival.csv")

# The tests that need no site. The repository's tests/client/test_r_package.py runs the others.
library(studyvault)

expect_error_code <- function(code, expression) {
  actual <- tryCatch({ expression; "no error" }, studyvault_error = function(error) error$code)
  if (actual != code) stop("Expected the error code ", code, ", got ", actual)
}

# Runs the script in this process, which is faster than another Rscript. package_model() has used a new one.
expect_scores <- function(package, data, expected) {
  directory <- tempfile()
  zip::unzip(package$path, exdir = directory)
  previous_directory <- setwd(directory)
  on.exit(setwd(previous_directory))
  write.csv(cbind(id = sprintf("%03d", seq_len(nrow(data))), data), "in.csv", row.names = FALSE, na = "")
  source("predict.R", local = list2env(list(commandArgs = function(...) c("in.csv", "out.csv"))))
  output <- read.csv("out.csv", colClasses = c("character", "numeric"))
  stopifnot(output$id[1] == "001", all.equal(output$score, as.vector(expected), tolerance = 1e-10))
}

read_package_bytes <- function(package) {
  serialize(readRDS(unzip(package$path, "model.rds", exdir = tempfile())), NULL)
}

contains_number <- function(bytes, number) length(grepRaw(writeBin(number, raw(), endian = "big"), bytes, fixed = TRUE)) > 0

set.seed(1)
simulate_rows <- function(row_count) {
  is_case <- rep(c(TRUE, FALSE), length.out = row_count)
  data.frame(
    outcome = factor(ifelse(is_case, "case", "control")), HE4 = exp(rnorm(row_count, is_case)),
    `CA19-9` = rnorm(row_count, is_case), noise = rnorm(row_count),
    grade = factor(sample(c(5, 1, 3), row_count, TRUE), c(5, 1, 3)), check.names = FALSE
  )
}
training <- simulate_rows(200)
validation <- simulate_rows(12)
validation$HE4[2] <- NA

# A glm scores the probability of "case", which is the first level, and holds no training row or unrelated object.
fit_locally <- function(rows) {
  unrelated <- 1234.5678
  knots <- c(-0.2, 0.9)
  glm(outcome ~ log(HE4) + splines::ns(`CA19-9`, knots = knots) + grade + offset(noise / 10), binomial, rows)
}
fit <- fit_locally(training)
package <- package_model(fit, training)
expected <- 1 - predict(fit, validation, type = "response")
expect_scores(package, validation, expected)
expect_scores(package, replace(validation[3:4, ], "grade", list(c(7, as.character(validation$grade[4])))), c(NA, expected[4]))
stopifnot(
  identical(package$markers, c("HE4", "CA19-9", "grade", "noise")), mean(expected[c(TRUE, FALSE)]) > 0.5,
  contains_number(serialize(fit, NULL), training$HE4[7]), contains_number(serialize(fit, NULL), 1234.5678),
  !contains_number(read_package_bytes(package), training$HE4[7]), !contains_number(read_package_bytes(package), 1234.5678)
)
expect_error_code("file_exists", package_model(fit, training, path = package$path))
expect_error_code("markers_missing", package_model(fit, training[-2]))
expect_error_code("conflicting_options", package_model(fit, training, lambda = 1))
expect_error_code("case_required", package_model(glm(factor(HE4 > 1, labels = c("ill", "well")) ~ noise, binomial, training), training))
expect_error_code("marker_type", package_model(glm(HE4 ~ outcome, data = training), training))
expect_error_code("model_unsupported", package_model(lm(HE4 ~ noise, training), training))

# A function takes the global objects and attached packages that it uses.
library(splines)
coefficients <- c(2, -1)
transform_marker <- function(values) ns(values, knots = 1, Boundary.knots = c(0, 9))
score_rows <- function(data) transform_marker(data$HE4) %*% coefficients
expect_scores(package_model(score_rows, training, "HE4"), validation, score_rows(validation))
expect_error_code("markers_required", package_model(score_rows, training))
expect_error_code("scores_invalid", package_model(function(data) 1, training, "HE4"))
expect_error_code("package_differs", package_model(function(data) runif(nrow(data)), training, "HE4"))
expect_error_code("package_failed", package_model(function(data) data$HE4 * get("coefficients")[1], training, "HE4"))

if (requireNamespace("glmnet", quietly = TRUE)) {
  x <- as.matrix(training[2:4])
  fit <- glmnet::cv.glmnet(x, training$outcome, family = "binomial", nfolds = 3, lambda = c(0.3, 0.12, 0.1))
  package <- package_model(fit, x)
  expect_scores(package, validation, 1 - predict(fit, as.matrix(validation[2:4]), type = "response"))
  stopifnot(identical(package$markers, c("HE4", "CA19-9")), length(package$packages) == 0)
  expect_error_code("lambda_required", package_model(fit$glmnet.fit, x))
  fit <- glmnet::glmnet(x, cbind(time = exp(-x[, 2] + rnorm(200)), status = 1), family = "cox")
  expect_scores(package_model(fit, x, lambda = 0.2), validation[-2, ], predict(fit, as.matrix(validation[-2, 2:4]), s = 0.2))
}

if (requireNamespace("ranger", quietly = TRUE)) {
  # The first row is a case, so ranger orders a numeric response's classes as 1, 0.
  fit_forest <- function(y, ...) ranger::ranger(x = training[-1], y = y, num.trees = 20, seed = 1, num.threads = 1, ...)
  expected <- predict(fit_forest(training$outcome, probability = TRUE), validation[-2, ])$predictions[, "case"]
  package <- package_model(fit_forest(as.numeric(training$outcome == "case"), probability = TRUE), training)
  expect_scores(package, validation, append(expected, NA, 1))
  expect_scores(package, validation[1, ], expected[1])
  expect_error_code("model_unsupported", package_model(fit_forest(training$outcome), training))
}

# Each of these is refused before any request is sent.
expect_error_code("server_url_insecure", studyvault:::parse_server_url("http://127.0.0.1.example.org"))
expect_error_code("server_url_invalid", studyvault:::parse_server_url("http://localhost@example.org"))
stopifnot(studyvault:::parse_server_url("Example.org:8443/invitations/a") == "https://example.org:8443")

csv <- "\ufeffcode,sex,tube,site,\u03b2-hCG,limit,'=note\n1E5,F,007,NA,-1e-05,<0.5,\"'=1,\"\"a\"\"\"\n2,F,8,,,3,b\n"
stopifnot(identical(studyvault:::parse_csv(charToRaw(csv)), list2DF(setNames(
  list(c("1E5", "2"), c("F", "F"), c("007", "8"), c("NA", NA), c(-1e-05, NA), c("<0.5", "3"), c("=1,\"a\"", "b")),
  c("code", "sex", "tube", "site", "\u03b2-hCG", "limit", "=note")
))))
stopifnot(identical(read.csv(studyvault:::write_csv(data.frame(score = 0.1 + 0.2), tempfile()))$score, 0.1 + 0.2))

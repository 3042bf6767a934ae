# Writes data.csv.gz and expected.json. Run it in this folder: Rscript expected.R
# Made with C50 0.2.0, earth 5.3.5, glmnet 5.0, mda 0.5.5 and nnet 7.3; it needs jsonlite too.
suppressMessages({library(C50); library(earth); library(glmnet); library(mda); library(nnet)})

set.seed(1)
n <- 1600
x <- cbind(round(matrix(rnorm(n * 4), n), 4), matrix(rbinom(n * 6, 1, 0.3), n))
colnames(x) <- paste0("x", 1:10)
y <- rbinom(n, 1, plogis(1.5 * x[, 1] + 2 * abs(x[, 2]) + 3 * x[, 3] * x[, 5] + x[, 6] - 2.5))
write.csv(cbind(x, y), gzfile("data.csv.gz"), row.names = FALSE)
train <- data.frame(x, y)[1:600, ]
new <- data.frame(x)[601:800, ]
xt <- x[1:600, ]

fda_risk <- function(...) {
  fit <- fda(factor(y) ~ ., train, method = earth, fast.k = 0, ...)
  predict(fit, new, type = "posterior")[, 2]
}
# With every knot allowed, no rule of spacing is left in which two programs could differ.
any_knot <- function(...) fda_risk(minspan = 1, endspan = 1, Adjust.endspan = 1, ...)

# The elastic net as a lasso on augmented rows, at the last penalty that keeps `size` columns.
sparse_lda <- function(size, ridge) {
  z <- scale(xt) / sqrt(599)
  path <- glmnet(rbind(z, sqrt(ridge) * diag(10)), c(train$y - mean(train$y), rep(0, 10)),
                 intercept = FALSE, standardize = FALSE, control = list(thresh = 1e-14),
                 lambda = 10^seq(-2, -5, length.out = 20000))
  direction <- path$beta[, max(which(path$df <= size))] / apply(xt, 2, sd)
  fit <- MASS::lda(xt %*% direction, train$y, method = "mle")
  predict(fit, as.matrix(new) %*% direction)$posterior[, 2]
}

# Decay on the weights and none on the biases; the best of several starts.
network <- function(decay) {
  z <- scale(xt) * sqrt(600 / 599)
  fits <- replicate(5, simplify = FALSE, nnet(
    z, train$y, size = 2, decay = decay * c(rep(c(0, rep(1, 10)), 2), 0, 1, 1),
    entropy = TRUE, maxit = 2000, reltol = 1e-12, trace = FALSE))
  best <- fits[[which.min(sapply(fits, `[[`, "value"))]]
  predict(best, scale(new, colMeans(xt), apply(xt, 2, sd)) * sqrt(600 / 599))[, 1]
}

c50 <- function(trials, rows, x) {
  fit <- C5.0(x[1:600, ], factor(train$y), trials = trials,
              control = C5.0Control(earlyStopping = FALSE))
  predict(fit, x[rows, ], type = "prob")[, 2]
}

expected <- list(
  logistic = predict(glm(y ~ ., binomial, train), new, type = "response"),
  fda_additive = any_knot(degree = 1, nk = 7),
  fda_interactions = any_knot(degree = 2, nk = 15),
  fda_pruned = any_knot(degree = 2, nk = 15, nprune = 6),
  fda_defaults = fda_risk(degree = 2, nk = 41, nprune = 12),
  sparse_lda_2 = sparse_lda(2, 0.1),
  sparse_lda_5 = sparse_lda(5, 1),
  neural_net = network(0.3),
  c50_binary = c50(1, 601:800, (x > 0.5) + 0),
  c50_tree = c50(1, 1:600, x),
  c50_boosted = c50(20, 601:1600, x)
)
jsonlite::write_json(lapply(expected, unname), "expected.json", digits = 5)

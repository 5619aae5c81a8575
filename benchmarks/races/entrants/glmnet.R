# Serves glmnet.py: reads a problem from the working directory, then answers one request a line.
suppressMessages(library(glmnet))
glmnet.control(fdev = 0, devmax = 1, mxitnr = 1000) # never end a path early

settings <- commandArgs(trailingOnly = TRUE)
family <- settings[1]
doubles <- function(name) readBin(name, "double", file.size(name) / 8)

shape <- doubles("shape")
x <- if (file.exists("i")) {
  sparseMatrix(i = doubles("i"), p = doubles("p"), x = doubles("x"), dims = shape, index1 = FALSE)
} else {
  matrix(doubles("x"), shape[1])
}
y <- doubles("y")
lambda <- doubles("lambda")
lead_in <- doubles("lead_in")

# As for the other peers, folds are cut off the clock. A classifier holds C fixed across them.
sizes <- if (file.exists("fold_sizes")) doubles("fold_sizes")
folds <- lapply(seq_along(sizes), function(k) {
  test <- rep(seq_along(sizes), sizes) == k
  stretch <- if (family == "gaussian") 1 else length(y) / sum(!test)
  list(x = x[!test, ], y = y[!test], lambda = lambda * stretch, x_test = x[test, ], y_test = y[test])
})
tasks <- c(list(list(x = x, y = y, lambda = lambda)), folds)

run <- function(task, thresh) {
  model <- glmnet(task$x, task$y, family,
    alpha = as.numeric(settings[2]), intercept = as.logical(settings[3]),
    lambda = c(lead_in, task$lambda), standardize = FALSE, thresh = thresh, maxit = 1e8
  )
  stopifnot(length(model$lambda) == length(lead_in) + length(lambda))
  if (is.null(task$x_test)) {
    return(model)
  }
  z <- predict(model, task$x_test)
  colMeans(if (family == "gaussian") (z - task$y_test)^2 else log1p(exp(z)) - task$y_test * z)
}

write_results <- function(results) {
  weights <- coef(results[[1]])
  if (!is.list(weights)) weights <- list(weights)
  asked <- length(lead_in) + seq_along(lambda)
  writeBin(unlist(lapply(weights, function(w) as.vector(w[, asked])), use.names = FALSE), "weights")
  if (length(folds)) writeBin(as.vector(Reduce(`+`, results[-1])) / length(folds), "held_out")
}

requests <- file("stdin", "r")
while (length(request <- readLines(requests, 1))) {
  words <- strsplit(request, " ")[[1]]
  start <- Sys.time()
  switch(words[1],
    collect = gc(),
    # Folds run on all cores, as with cv.glmnet(parallel = TRUE). A lone task is not forked.
    fit = results <- parallel::mclapply(tasks, run, as.numeric(words[2]), mc.cores = settings[4]),
    write = write_results(results)
  )
  cat(as.numeric(Sys.time() - start, units = "secs"), "\n")
  flush(stdout())
}

# Usage: Rscript models.R fit RUNS NETWORK TABLE
#        Rscript models.R predict RUNS NETWORK TABLE TARGET
#        Rscript models.R sample RUNS NETWORK ROWS
# Prints the median time of the one call, with a figure by which to check its result.
suppressMessages(library(bnlearn))
arguments <- commandArgs(TRUE)
network <- read.bif(arguments[3])
timed <- function(call) median(replicate(as.integer(arguments[2]), system.time(call())[["elapsed"]]))

if (arguments[1] == "sample") {
  cat(sprintf('{"seconds": %f}\n', timed(function() rbn(network, as.integer(arguments[4])))))
  quit()
}

data <- read.csv(arguments[4], colClasses = "factor", na.strings = "")
graph <- bn.net(network)
fit <- function() bn.fit(graph, data, method = "bayes", iss = 1)
fitted <- fit()
if (arguments[1] == "fit") {
  # Over the configurations that occur.
  squares <- sum(sapply(fitted, function(node) {
    seen <- if (length(node$parents)) as.vector(table(data[node$parents])) > 0 else TRUE
    sum(matrix(node$prob, nrow(node$prob))[, seen]^2)
  }))
  cat(sprintf('{"seconds": %f, "squares": %.17g}\n', timed(fit), squares))
} else {
  guess <- function() predict(fitted, arguments[5], data)
  cat(sprintf('{"seconds": %f, "accuracy": %.17g}\n', timed(guess), mean(guess() == data[[arguments[5]]])))
}

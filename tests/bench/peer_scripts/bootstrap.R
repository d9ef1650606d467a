# Usage: Rscript bootstrap.R TABLE REPLICATES
# Hill climbing under BIC. Prints the sum of the strengths: the mean number of arcs in a replicate.
suppressMessages(library(bnlearn))
settings <- commandArgs(TRUE)
set.seed(1)
seconds <- system.time({
  data <- read.csv(settings[1], colClasses = "factor", na.strings = "")
  found <- boot.strength(data, R = as.integer(settings[2]), algorithm = "hc")
})[["elapsed"]]
cat(sprintf('{"seconds": %f, "arcs": %f}\n', seconds, sum(found$strength) / 2))

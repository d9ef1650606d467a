# Usage: Rscript structural_em.R TABLE
# Structural EM with its defaults: hill climbing under BIC. Prints the graph as a model string.
suppressMessages(library(bnlearn))
settings <- commandArgs(TRUE)
set.seed(1)
seconds <- system.time({
  data <- read.csv(settings[1], colClasses = "factor", na.strings = c("", "NA", "?"),
                   check.names = FALSE)
  found <- structural.em(data)
})[["elapsed"]]
cat(sprintf('{"seconds": %f, "graph": "%s"}\n', seconds, modelstring(found)))

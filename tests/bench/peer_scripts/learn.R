# Usage: Rscript learn.R TABLE
# Hill climbing under BIC. Parents are listed by their columns' numbers, from 0.
suppressMessages(library(bnlearn))
seconds <- system.time({
  data <- read.csv(commandArgs(TRUE)[1], colClasses = "factor", na.strings = "")
  network <- hc(data, score = "bic")
})[["elapsed"]]
lists <- sapply(names(data), function(node) toString(match(parents(network, node), names(data)) - 1))
cat(sprintf('{"seconds": %f, "score": %f, "parents": [%s]}\n',
            seconds, score(network, data, type = "bic"), toString(sprintf("[%s]", lists))))

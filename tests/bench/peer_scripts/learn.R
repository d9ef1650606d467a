# Usage: Rscript learn.R TABLE [SEARCH [SCORE MAX_PARENTS]]
# By default, hill climbing under BIC. Parents are listed by their columns' numbers, from 0.
suppressMessages(library(bnlearn))
settings <- c(NA, "hc", "bic", "Inf")
settings[seq_along(commandArgs(TRUE))] <- commandArgs(TRUE)
seconds <- system.time({
  data <- read.csv(settings[1], colClasses = "factor", na.strings = "")
  network <- get(settings[2])(data, score = settings[3], maxp = as.numeric(settings[4]))
})[["elapsed"]]
lists <- sapply(names(data), function(node) toString(match(parents(network, node), names(data)) - 1))
cat(sprintf('{"seconds": %f, "score": %f, "parents": [%s]}\n',
            seconds, score(network, data, type = settings[3]), toString(sprintf("[%s]", lists))))

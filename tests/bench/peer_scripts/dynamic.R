# Usage: Rscript dynamic.R TABLE LAGS
# Hill climbing under BIC on the lagged table of a file that is sorted by id and time, with no gaps.
# Building that table is not timed.
suppressMessages(library(bnlearn))
lags <- as.integer(commandArgs(TRUE)[2])
reading <- system.time(long <- read.csv(commandArgs(TRUE)[1], colClasses = "factor"))
present <- setdiff(names(long), c("id", "time"))
rows <- which(as.integer(as.character(long$time)) >= lags)
data <- do.call(cbind, lapply(0:lags, function(lag) {
  setNames(long[rows - lag, present], if (lag) paste0(present, "_", lag) else present)
}))
blacklist <- expand.grid(from = names(data), to = setdiff(names(data), present),
                         stringsAsFactors = FALSE)
searching <- system.time(network <- hc(data, blacklist = blacklist[blacklist$from != blacklist$to, ]))
cat(sprintf('{"seconds": %f, "score": %f}\n', reading[["elapsed"]] + searching[["elapsed"]],
            sum(score(network, data, by.node = TRUE)[present])))

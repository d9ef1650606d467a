# Usage: Rscript bnlearn_tables.R FILE
# Prints each node's table, its own state changing fastest and then its last parent's.
suppressMessages(library(bnlearn))
options(warn = 2)
tables <- sapply(read.bif(commandArgs(TRUE)[1]), function(node) {
  order <- c(1, rev(seq_along(node$parents)) + 1)
  sprintf("[%s]", toString(sprintf("%.17g", aperm(node$prob, order))))
})
cat(sprintf("{%s}\n", toString(sprintf('"%s": %s', names(tables), tables))))

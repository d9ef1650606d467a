# Usage: Rscript bnlearn_confidence.R A.bif B.bif TABLE
# Prints the distance between the networks, and then the table's arc strengths, with
# arcs that follow the order of the columns.
suppressMessages(library(bnlearn))
paths <- commandArgs(TRUE)
cat(shd(bn.net(read.bif(paths[1])), bn.net(read.bif(paths[2]))), "\n")
set.seed(1)
data <- read.csv(paths[3], colClasses = "factor")
found <- boot.strength(data, R = 1000, algorithm = "hc",
                       algorithm.args = list(blacklist = ordering2blacklist(names(data))))
cat(sprintf('["%s", "%s", %f]\n', found$from, found$to, found$strength), sep = "")

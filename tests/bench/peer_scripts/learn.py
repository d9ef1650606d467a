"""Usage: python learn.py TABLE

Hill climbing under BIC. Parents are listed by their columns' numbers, from 0.
"""

import json
import sys
import time

import pyagrum

start = time.perf_counter()
learner = pyagrum.BNLearner(sys.argv[1])
learner.useScoreBIC()
learner.useNoPrior()
learner.useGreedyHillClimbing()
graph = learner.learnDAG()
seconds = time.perf_counter() - start
parents = [sorted(graph.parents(node)) for node in range(graph.size())]
print(json.dumps({"seconds": seconds, "parents": parents}))

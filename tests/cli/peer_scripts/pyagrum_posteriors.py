"""Usage: python pyagrum_posteriors.py NETWORK TABLE TARGET"""

import csv
import json
import sys

import pyagrum

network, target = pyagrum.loadBN(sys.argv[1]), sys.argv[3]
engine = pyagrum.LazyPropagation(network)
posteriors = []
with open(sys.argv[2]) as table:
    for row in csv.DictReader(table):
        engine.setEvidence({name: cell for name, cell in row.items() if cell and name != target})
        posteriors.append(engine.posterior(target).tolist())
print(json.dumps(posteriors))

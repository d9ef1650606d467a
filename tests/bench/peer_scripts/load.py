"""Usage: python load.py NETWORK"""

import json
import sys
import time

import pyagrum

start = time.perf_counter()
network = pyagrum.loadBN(sys.argv[1])
print(json.dumps({"seconds": time.perf_counter() - start, "arcs": network.sizeArcs()}))

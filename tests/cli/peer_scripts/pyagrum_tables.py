"""Usage: python pyagrum_tables.py FILE PARENTS

Each node's table, its own state changing fastest and then its last parent's. PARENTS is JSON: the
order of each node's parents.
"""

import json
import sys

import pyagrum

network = pyagrum.loadBN(sys.argv[1])
tables = {
    name: network.cpt(name).reorganize([name, *reversed(parents)]).toarray().ravel().tolist()
    for name, parents in json.loads(sys.argv[2]).items()
}
print(json.dumps(tables))

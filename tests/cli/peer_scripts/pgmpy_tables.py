"""Usage: python pgmpy_tables.py FILE...

For each file, each node's table, its own state changing fastest and then its last parent's.
"""

import json
import sys

from pgmpy.readwrite import BIFReader, XMLBIFReader

for path in sys.argv[1:]:
    model = (BIFReader if path.endswith(".bif") else XMLBIFReader)(path).get_model()
    model.check_model()
    print(json.dumps({t.variable: t.get_values().T.ravel().tolist() for t in model.get_cpds()}))

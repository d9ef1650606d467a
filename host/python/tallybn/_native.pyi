# declare.py writes this module from the public headers.
from typing import Any

ffi: Any
MACROS: dict[str, Any]

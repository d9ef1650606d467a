"""Usage: declare.py COMPILER INCLUDE_FOLDER OUTPUT

Writes the module _native, which has the types, functions and constants of the public headers.
"""

import ast
import re
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import cffi

LIBC = "void free(void *);"


def preprocess(compiler: str, include: Path) -> str:
    """cffi knows the standard types itself, so their headers are replaced by empty ones."""
    with tempfile.TemporaryDirectory() as empty:
        for header in include.glob("tallybn/*.h"):
            for name in re.findall(r"#include <(\w+\.h)>", header.read_text()):
                Path(empty, name).touch()
        command = [compiler, "-E", "-P", "-dD", "-nostdinc", "-D__attribute__(x)="]
        command += [f"-I{include}", f"-I{empty}", str(include / "tallybn/tallybn.h")]
        return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def main(compiler: str, include: str, output: str) -> None:
    text = preprocess(compiler, Path(include))
    literals = {}
    for name, value in re.findall(r"(?m)^#define (TBN_\w+) (.+)", text):
        with suppress(ValueError, SyntaxError):
            literals[name] = ast.literal_eval(value)
    ffi = cffi.FFI()
    ffi.cdef(re.sub(r"(?m)^#.*", "", text) + LIBC)
    ffi.set_source("tallybn._native", None)  # type: ignore[arg-type, unused-ignore]
    ffi.emit_python_code(output)
    with open(output, "a") as module:
        print(f"\nMACROS = {literals!r}", file=module)


if __name__ == "__main__":
    main(*sys.argv[1:])

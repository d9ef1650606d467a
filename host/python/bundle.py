"""Usage: bundle.py FOLDER NAME=BINARY...

Copies binaries into a folder, with every library that they load but the C library's own. The
copies get names of their own, so that they never stand in for those of a driver or another package.
"""

import re
import shutil
import subprocess
import sys
from pathlib import Path

# The driver is loaded into the same process, so these have to be the machine's.
SYSTEM = re.compile(r"(lib(c|m|mvec|dl|rt|pthread|gcc_s)\.so|ld-|libc\.musl)")


def run(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def libraries_of(binary: Path) -> dict[str, Path]:
    found = re.findall(r"(?m)^\s*(\S+) => (/.*) \(0x", run("ldd", binary))
    return {name: Path(path) for name, path in found if not SYSTEM.match(name)}


def copy_licence(library: Path, folder: Path) -> None:
    """Debian keeps a library's terms under the name of its package."""
    if not shutil.which("dpkg-query"):
        return
    query = ["dpkg-query", "--search", f"*/{library.resolve().name}"]
    package = subprocess.run(query, capture_output=True, text=True).stdout.partition(":")[0]
    terms = Path("/usr/share/doc", package, "copyright")
    if terms.is_file():
        shutil.copyfile(terms, folder / f"{package}.copyright")


def main(target: str, *arguments: str) -> None:
    folder = Path(target)
    (folder / "licences").mkdir(parents=True)
    files = {name: Path(path) for name, path in (text.split("=", 1) for text in arguments)}
    needed = {name: path for file in files.values() for name, path in libraries_of(file).items()}
    renamed = {name: name.replace(".so", "-tallybn.so", 1) for name in needed}
    replacements = [word for pair in renamed.items() for word in ("--replace-needed", *pair)]
    for name, source in (files | {renamed[name]: needed[name] for name in needed}).items():
        copy = folder / name
        shutil.copyfile(source, copy)
        copy.chmod(0o755)
        run("patchelf", *replacements, copy)
        run("patchelf", "--force-rpath", "--set-rpath", "$ORIGIN", copy)
        if name not in files:
            run("patchelf", "--set-soname", name, copy)
            copy_licence(source, folder / "licences")


if __name__ == "__main__":
    main(*sys.argv[1:])

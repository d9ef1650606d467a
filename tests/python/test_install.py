"""Each way to install gives the package and the command, outside the checkout.

The wheel was built from the sdist, as pip would build it, so the sdist needs no build of its own.
"""

import os
import re
import site
import subprocess
import sys
from pathlib import Path

import pytest

JOB = """
import tallybn, sys
assert tallybn.__file__.startswith(sys.prefix)
print(tallybn.learn("docs/example/commute.csv").text(), end="")
"""
# This build shows that the sources are whole, and need not be fast.
UNOPTIMISED = "--config-settings=cmake.build-type=None"


@pytest.fixture
def dist(root):
    def find(pattern):
        (file,) = (root / "build/dist").glob(pattern)
        return file

    return find


@pytest.fixture
def pip(run):
    run(sys.executable, "-m", "venv", "--without-pip", "venv")
    return [sys.executable, "-m", "pip", "--python", "venv/bin/python", "install", "--no-compile"]


def check_main_job(run):
    data = "docs/example/commute.csv"
    expected = run("tallybn", "learn", data, "--format", "json")
    assert run("venv/bin/python", "-I", "-c", JOB) == expected
    assert run("venv/bin/tallybn", "learn", data, "--format", "json") == expected


def test_the_wheel_needs_only_what_it_declares_and_the_c_library(run, pip, dist):
    run(*pip, dist("*-py3-none-*.whl"))
    check_main_job(run)
    (folder,) = Path("venv").resolve().glob("lib/*/site-packages/tallybn/lib")
    for binary in ("tallybn", "libtallybn.so"):
        loaded = dict(re.findall(r"(\S+) => (\S+)", run("ldd", folder / binary)))
        assert "libOpenCL-tallybn.so.1" in loaded
        outside = {
            name.split(".")[0] for name, path in loaded.items() if Path(path).parent != folder
        }
        assert outside <= {"libc", "libm", "libdl", "libpthread", "librt", "libgcc_s"}


def test_an_install_from_git(run, pip, dist):
    (packages,) = Path("venv").glob("lib/*/site-packages")
    (packages / "dependencies.pth").write_text("\n".join(site.getsitepackages()))
    run("tar", "-xf", dist("*.tar.gz"))
    (clone,) = Path.cwd().glob("tallybn-*")
    git = ["git", "-C", clone, "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for words in (["init"], ["add", "."], ["commit", "--message=All"]):
        run(*git, *words)
    target = f"git+{clone.as_uri()}"
    run(*pip, "--no-deps", "--ignore-installed", "--no-cache-dir", UNOPTIMISED, target)
    check_main_job(run)


def test_a_build_that_lacks_a_library_names_its_package(root, tmp_path):
    """A stand-in for dpkg-query denies one package, and pkg-config finds none."""
    query = tmp_path / "dpkg-query"
    query.write_text('#!/bin/sh\n[ "$3" != libjansson-dev ] && printf installed\n')
    query.chmod(0o755)
    env = os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}", "PKG_CONFIG_LIBDIR": "none"}
    command = ["cmake", "-S", root / "host/python", "-B", "wheel"]
    result = subprocess.run(command, env=env, capture_output=True, text=True)
    assert result.returncode != 0
    assert "apt install libjansson-dev\n" in result.stderr

"""What `cmake --install` and `cpack` give stands by itself."""

import os
import re
import shutil
import subprocess

import pytest

PROJECT = """cmake_minimum_required(VERSION 3.18)
project(example C)
find_package(tallybn 0.1 REQUIRED)
add_executable(example example.c)
target_link_libraries(example tallybn::tallybn)
"""


def run(*command, **options):
    return subprocess.check_output(command, text=True, **options)


@pytest.fixture(scope="module")
def build(root):
    folder = (root / os.environ.get("TALLYBN", "build/tallybn")).resolve().parent
    if re.search("TALLYBN_SANITIZE:STRING=.", (folder / "CMakeCache.txt").read_text()):
        pytest.skip("a build with sanitizers is not for installing")
    return folder


@pytest.fixture(scope="module")
def prefix(build, tmp_path_factory):
    """An empty folder that was installed into, and then moved."""
    first = tmp_path_factory.mktemp("first")
    run("cmake", "--install", build, "--prefix", first)
    return first.rename(first.with_name("moved"))


def test_nothing_installed_needs_the_build_folder_or_the_sources(prefix, build, root):
    files = [path for path in prefix.rglob("*") if path.is_file()]
    assert {"tallybn", "libtallybn.so.0", "tallybn.1", "tallybn.h"} <= {path.name for path in files}
    for path in files:
        assert [f for f in (build, root) if os.fsencode(f"{f}/") in path.read_bytes()] == [], path
        assert os.fsencode(build) not in path.read_bytes(), path


def test_the_example_builds_with_cmake_and_with_pkg_config(prefix, build, root, write, tmp_path):
    shutil.copy(root / "docs/example/example.c", tmp_path)
    write("CMakeLists.txt", PROJECT)
    run("cmake", "-B", "cmake", f"-DCMAKE_PREFIX_PATH={prefix}", cwd=tmp_path)
    run("cmake", "--build", "cmake", cwd=tmp_path)
    (libraries,) = (path.parent for path in prefix.rglob("pkgconfig"))
    env = os.environ | {"PKG_CONFIG_PATH": str(libraries / "pkgconfig")}
    flags = run("pkg-config", "--cflags", "--libs", "tallybn", env=env).split()
    run("cc", "example.c", *flags, f"-Wl,-rpath,{libraries}", "-o", "example", cwd=tmp_path)

    arguments = (root / "docs/example/commute.csv", "late")
    expected = run(build / "tests/example", *arguments)
    for example in (tmp_path / "cmake/example", tmp_path / "example"):
        assert f"libtallybn.so.0 => {libraries}/" in run("ldd", example)
        assert run(example, *arguments) == expected
    assert "late -> mood" in run(prefix / "bin/tallybn", "learn", arguments[0])


def test_the_headers_are_cpp_too(prefix, write, tmp_path):
    """Each compiles alone, and each function links under its C name."""
    headers = sorted((prefix / "include/tallybn").iterdir())
    compiler = (
        "c++",
        "-std=c++11",
        "-Wall",
        "-Wextra",
        "-Wpedantic",
        "-Werror",
        f"-I{prefix}/include",
    )
    run(
        *compiler,
        "-fsyntax-only",
        *(write(f"{h.stem}.cpp", f"#include <tallybn/{h.name}>\n") for h in headers),
    )
    (library,) = prefix.rglob("libtallybn.so")
    names = run("nm", "--dynamic", "--defined-only", "--just-symbols", library).split()
    assert [name for name in names if not name.startswith("tbn_")] == []
    uses = "".join(f"auto use_{name} = {name};\n" for name in names)
    source = write("all.cpp", f"#include <tallybn/tallybn.h>\n{uses}int main() {{}}\n")
    run(*compiler, source, library, "-o", tmp_path / "all")


def test_the_manual_has_every_command_and_flag(prefix, tallybn):
    command = ["groff", "-man", "-Tascii", "-P-cbou", "-rLL=2000n", "-ww"]
    page = subprocess.run(
        [*command, prefix / "share/man/man1/tallybn.1"], capture_output=True, text=True, check=True
    )
    assert page.stderr == ""
    manual = " ".join(page.stdout.split())
    commands = re.findall(
        r"^  (\S+)  ", tallybn("--help").stdout.split("Examples:")[0], re.MULTILINE
    )
    assert "learn" in commands
    for name in commands:
        text = tallybn(name, "--help").stdout
        for part in re.split(r"\n\n.*:\n|\n\n|\n(?=  -)", text)[1:]:
            assert " ".join(part.split()) in manual


def test_the_debian_package_needs_a_loader_and_recommends_pocl(build, tmp_path):
    if not shutil.which("dpkg-shlibdeps"):
        pytest.skip("this is not Debian or Ubuntu")
    run("cpack", "--config", build / "CPackConfig.cmake", "-B", tmp_path)
    (package,) = tmp_path.glob("tallybn_*.deb")
    depends = run("dpkg-deb", "--field", package, "Depends")
    assert ("libopencl" in depends, "mpi" in depends) == (True, False)
    assert "pocl-opencl-icd" in run("dpkg-deb", "--field", package, "Recommends")
    run("dpkg-deb", "--extract", package, tmp_path / "root")
    assert run(tmp_path / "root/usr/bin/tallybn", "--version").startswith("tallybn ")
    assert (tmp_path / "root/usr/include/tallybn/tallybn.h").exists()

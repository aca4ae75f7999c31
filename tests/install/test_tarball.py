"""Building from the `make dist` tarball, where some or all of the libraries are missing."""

import pytest

from helpers import SQLITE3, VERSION, attempt, export_in_shell, needed_libraries, package, run

OPTIONAL = {"isa-l.h": "libisal-dev", "zstd.h": "libzstd-dev", "lz4frame.h": "liblz4-dev",
            "bzlib.h": "libbz2-dev", "lzma.h": "liblzma-dev", "lzo/lzo1x.h": "liblzo2-dev"}


@pytest.fixture
def source(tmp_path):
    run("tar", "-xzf", package(f"sqlite-fanout-{VERSION}.tar.gz"), cwd=tmp_path)
    return tmp_path / f"sqlite-fanout-{VERSION}"


def hide(headers, folder):
    """Returns a setting for make under which the headers do not compile."""
    for header in headers:
        path = folder / "hidden" / header
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("#error not installed\n")
    return f"CPPFLAGS=-I{folder}/hidden"


def test_installs_with_zlib_alone_and_says_what_it_left_out(source, tmp_path):
    output = run("make", "-j2", "install", f"PREFIX={tmp_path}/usr", hide(OPTIONAL, tmp_path),
                 cwd=source)
    for name in OPTIONAL.values():
        assert f"{name} is missing" in output

    extension = tmp_path / "usr/lib/fanout.so"
    assert set(needed_libraries(extension)) - {"libc", "libm", "libpthread"} == {"libz"}
    export_in_shell(extension, tmp_path)
    refusal = attempt(SQLITE3, ":memory:", f".load {extension}",
                      "CREATE VIRTUAL TABLE temp.t USING fanout(dir = 'x', compression = zstd)",
                      cwd=tmp_path)
    assert "libzstd" in refusal.stderr


def test_rebuilds_when_the_choice_of_libraries_changes_and_only_then(source):
    make = ["make", "-j2", "CFLAGS=-O0", "LTO="]
    run(*make, cwd=source)
    assert "liblzo2" in needed_libraries(source / "build/fanout.so")
    assert run(*make, cwd=source) == ""

    assert "Built without lzop: WITHOUT names lzo." in run(*make, "WITHOUT=lzo", cwd=source)
    libraries = needed_libraries(source / "build/fanout.so")
    assert "liblzo2" not in libraries and "libzstd" in libraries


@pytest.mark.parametrize("header, name", [("zlib.h", "zlib1g-dev"),
                                          ("sqlite3ext.h", "libsqlite3-dev")])
def test_a_missing_required_library_is_named(source, tmp_path, header, name):
    result = attempt("make", hide([header], tmp_path), cwd=source)
    assert result.returncode != 0
    assert f"run 'make deps', or install {name}" in result.stderr


@pytest.mark.parametrize("setting, message", [
    ("WITHOUT=lzop", "WITHOUT names 'lzop'"),
    ("WITHOUT=zlib", "WITHOUT names 'zlib'"),
    ("CC=no-such-cc", "no C compiler 'no-such-cc'"),
])
def test_a_bad_setting_is_named(source, setting, message):
    result = attempt("make", setting, cwd=source)
    assert result.returncode != 0
    assert message in result.stderr


def test_deps_installs_what_is_missing_and_the_same_run_finds_it(source, tmp_path):
    """Stand-ins for the package tools: libzstd-dev is missing until apt-get is asked for it."""
    setting = hide(["zstd.h"], tmp_path)
    tools = {
        "dpkg-query": f'case "$*" in *libzstd-dev) test ! -e {tmp_path}/hidden/zstd.h ;; esac &&'
                      " echo installed",
        "apt-get": f'case "$*" in *install*) echo "$*" >> {tmp_path}/asked; sleep 1;'
                   f" rm {tmp_path}/hidden/zstd.h ;; esac",
        "sudo": '"$@"',
    }
    (tmp_path / "bin").mkdir()
    for name, script in tools.items():
        (tmp_path / "bin" / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "bin" / name).chmod(0o755)

    output = run("make", "-j2", "deps", "demo", "CFLAGS=-O0", "LTO=", setting, cwd=source,
                 PATH=f"{tmp_path}/bin:/usr/bin:/bin")
    assert (tmp_path / "asked").read_text() == "-qq install --no-install-recommends libzstd-dev\n"
    assert "Built without" not in output
    assert "libzstd" in needed_libraries(source / "build/fanout.so")
    assert list(source.glob("build/demo/out/**/*.gz"))

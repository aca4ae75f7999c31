"""`make install` from a clone, the shared object that it installs, and the static library."""

import re
import shlex
import shutil

import pytest

from helpers import (ENVS, ROOT, VERSION, assert_exported, attempt, export_in_shell, files_under,
                     needed_libraries, run, symbols)

INSTALLED = {"include/fanout.h", "lib/fanout.so", "lib/libfanout.a", "lib/pkgconfig/fanout.pc"}


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clone") / "source tree"
    run("git", "clone", "--quiet", ROOT.as_uri(), folder)
    return folder


@pytest.fixture(scope="module")
def prefix(clone, tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix") / "my programs"
    run("make", "-j2", "install", f"PREFIX={folder}", cwd=clone)
    return folder


def pkg_config(prefix, *arguments):
    return shlex.split(run("pkg-config", *arguments, "fanout",
                           PKG_CONFIG_PATH=str(prefix / "lib/pkgconfig")))


def test_installs_four_files_and_leaves_the_clone_clean(clone, prefix):
    assert files_under(prefix) == INSTALLED
    assert run("git", "status", "--short", cwd=clone) == ""


def test_exports_through_the_shell(prefix, tmp_path):
    export_in_shell(prefix / "lib/fanout", tmp_path)


def test_destdir_stages_readable_files_and_uninstall_removes_only_them(clone, prefix, tmp_path):
    settings = [f"DESTDIR={tmp_path}", "PREFIX=/opt/fanout"]
    staged = tmp_path / "opt/fanout"
    run("sh", "-c", 'umask 077 && make install "$@"', "sh", *settings, cwd=clone)
    assert files_under(tmp_path) == {f"opt/fanout/{name}" for name in INSTALLED}
    assert {path.stat().st_mode & 0o777 for path in staged.rglob("*")} == {0o644, 0o755}
    assert pkg_config(staged, "--variable=extension") == ["/opt/fanout/lib/fanout.so"]

    (staged / "lib/other.so").touch()
    run("make", "uninstall", *settings, cwd=clone)
    assert files_under(staged) == {"lib/other.so"}


def test_shared_object_exports_the_entry_point_alone(prefix):
    assert symbols(prefix / "lib/fanout.so", "--dynamic", "--defined-only") == {
        "sqlite3_fanout_init"}


def test_shared_object_uses_the_sqlite_of_its_host(prefix):
    extension = prefix / "lib/fanout.so"
    assert "libz" in needed_libraries(extension)
    assert "libsqlite3" not in needed_libraries(extension)
    assert not [name for name in symbols(extension, "--dynamic", "--undefined-only")
                if name.startswith(("sqlite3", "fo_"))]


def test_build_uses_no_machine_flags(clone, prefix):
    commands = run("make", "--dry-run", "--always-make", "V=1", "build/fanout.so",
                   "build/libfanout.a", cwd=clone)
    assert "-std=c11" in commands
    assert not re.findall(r"\s-m\S+", commands)


def test_too_old_a_sqlite_is_refused_by_name(prefix):
    result = attempt(ENVS / "too-old/bin/sqlite3", ":memory:", f'.load "{prefix}/lib/fanout"')
    assert result.returncode == 1
    assert "3.34" in result.stderr and "3.33" in result.stderr


def test_static_library_keeps_to_its_prefix_and_holds_no_bytecode(prefix):
    archive = prefix / "lib/libfanout.a"
    names = symbols(archive, "--extern-only", "--defined-only")
    assert {name for name in names if not name.startswith("fo_")} == {"sqlite3_fanout_init"}
    assert ".gnu.lto" not in run("readelf", "--sections", "--wide", archive)


def test_pkg_config_has_the_version(prefix):
    assert pkg_config(prefix, "--modversion") == [VERSION]


@pytest.mark.parametrize("compiler, source", [("cc", "example.c"), ("c++", "example.cpp")])
def test_example_links_statically(clone, prefix, tmp_path, compiler, source):
    shutil.copy(clone / "ext/bindings/c/example.c", tmp_path / source)
    run(compiler, "-Wall", "-Wextra", "-Wpedantic", "-Werror", source, "-o", "example",
        *pkg_config(prefix, "--cflags", "--libs"), cwd=tmp_path)
    assert "sqlite3_fanout_init" in symbols(tmp_path / "example", "--defined-only")
    assert run("./example", cwd=tmp_path) == "lima.csv.gz: 1\noslo.csv.gz: 2\n"
    assert_exported(tmp_path)


def test_version_is_written_in_one_place(clone):
    assert run("git", "grep", "--files-with-matches", "-F", VERSION, "ext", "Makefile",
               cwd=clone) == "ext/fanout.h\n"

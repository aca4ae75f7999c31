"""The Debian package. The system's own files are never changed."""

import pytest

from helpers import VERSION, export_in_shell, files_under, needed_libraries, package, run

DEB = package(f"sqlite-fanout_{VERSION}_*.deb")
LIBDIR = "usr/lib/" + run("dpkg-architecture", "--query", "DEB_HOST_MULTIARCH").strip()


@pytest.fixture(scope="module")
def contents(tmp_path_factory):
    folder = tmp_path_factory.mktemp("contents")
    run("dpkg-deb", "--extract", DEB, folder)
    return folder


def test_holds_the_install_and_the_manual(contents):
    names = files_under(contents)
    assert {name for name in names if not name.startswith("usr/share/doc/sqlite-fanout/")} == {
        "usr/include/fanout.h", f"{LIBDIR}/fanout.so", f"{LIBDIR}/libfanout.a",
        f"{LIBDIR}/pkgconfig/fanout.pc"}
    assert "usr/share/doc/sqlite-fanout/docs/install.md" in names


def test_depends_on_sqlite_and_on_the_package_of_each_linked_library(contents):
    depends = run("dpkg-deb", "--field", DEB, "Depends").strip().split(", ")
    assert "libsqlite3-0 (>= 3.34)" in depends
    provided = run("dpkg-query", "--listfiles", *(entry.split()[0] for entry in depends))
    linked = needed_libraries(contents / LIBDIR / "fanout.so")
    assert "libz" in linked
    for library in linked:
        assert f"/{library}.so." in provided


def test_apt_would_install_it():
    assert f"Inst sqlite-fanout ({VERSION} " in run("apt-get", "--simulate", "--reinstall",
                                                    "install", DEB).replace(f"[{VERSION}] ", "")


def test_the_shell_finds_it_by_its_bare_name(contents, tmp_path):
    """The package's files are laid over /usr, in a mount namespace that only this shell sees."""
    mount = f'mount -t overlay -o lowerdir={contents}/usr:/usr overlay /usr && exec "$@"'
    export_in_shell("fanout", tmp_path,
                    launcher=["unshare", "--map-root-user", "--mount", "sh", "-c", mount, "sh"])

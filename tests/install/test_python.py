"""The Python package, installed with no index, and the sqlite-utils plugin."""

import json
import sys
import sysconfig

import pytest

from helpers import (CREATE, ENVS, EXPORT, INSERT, ROOT, VERSION, assert_exported, attempt,
                     documented, export_in_shell, package, run)

WHEEL = package(f"sqlite_fanout-{VERSION}-*.whl")
PRELUDE = "import sqlite3, sqlite_fanout\n"


def install(requirement, folder):
    """Returns the Python of a new virtual environment that has the package."""
    run(sys.executable, "-m", "venv", folder)
    run(folder / "bin/pip", "install", "--no-index", "--no-cache-dir", requirement)
    return folder / "bin/python"


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    return install(WHEEL, tmp_path_factory.mktemp("venv"))


def export_in_python(python, folder):
    output = run(python, "-c", PRELUDE + f"""
from importlib.metadata import version
conn = sqlite3.connect(":memory:")
sqlite_fanout.load(conn)
conn.execute({CREATE!r})
with conn:
    conn.execute({INSERT!r})
print(*conn.execute("SELECT fanout_version()").fetchone(), version("sqlite-fanout"))
""", cwd=folder)
    assert output.split() == [VERSION, VERSION]
    assert_exported(folder)


def test_wheel_exports(python, tmp_path):
    export_in_python(python, tmp_path)


def test_documented_example_exports(python, tmp_path):
    run(python, "-c", documented("python"), cwd=tmp_path)
    assert_exported(tmp_path)


def test_git_url_exports(tmp_path):
    url = f"git+{ROOT.as_uri()}#subdirectory=ext/bindings/python"
    export_in_python(install(url, tmp_path / "venv"), tmp_path)


def test_wheel_is_for_this_platform_and_any_python():
    assert WHEEL.stem.endswith("-py3-none-" + sysconfig.get_platform().replace("-", "_"))


def test_loadable_path_serves_the_shell(python, tmp_path):
    path = run(python, "-c", PRELUDE + "print(sqlite_fanout.loadable_path())").strip()
    assert path.startswith(f"{python.parents[1]}/")
    export_in_shell(path, tmp_path)


def test_sql_cannot_load_extensions_afterwards(python):
    result = attempt(python, "-c", PRELUDE + """
conn = sqlite3.connect(":memory:")
sqlite_fanout.load(conn)
conn.execute("SELECT load_extension(?)", [sqlite_fanout.loadable_path()])
""")
    assert "OperationalError: not authorized" in result.stderr


def test_a_python_that_cannot_load_extensions_is_told_so(python):
    """Such a Python's connections lack the method, as this one does."""
    result = attempt(python, "-c", PRELUDE + """
class Connection(sqlite3.Connection):
    enable_load_extension = property()
sqlite_fanout.load(sqlite3.connect(":memory:", factory=Connection))
""")
    assert "NotSupportedError" in result.stderr
    assert f"({python}) was built without SQLite extension loading" in result.stderr


def test_types_are_installed(python, tmp_path):
    (tmp_path / "use.py").write_text(PRELUDE + "sqlite_fanout.load(sqlite3.connect(''))\n"
                                     "wrong: int = sqlite_fanout.loadable_path()\n")
    result = attempt(sys.executable, "-m", "mypy", "--strict", "--python-executable", python,
                     "use.py", cwd=tmp_path)
    assert "use.py:3: error: Incompatible types" in result.stdout
    assert "Found 1 error" in result.stdout


def test_sqlite_utils_loads_the_plugin(tmp_path):
    programs, site = ENVS / "sqlite-utils/bin", str(tmp_path / "site")
    run(programs / "python", "-m", "pip", "install", "--no-index", "--target", site, WHEEL)

    plugins = json.loads(run(programs / "sqlite-utils", "plugins", PYTHONPATH=site))
    assert plugins == [
        {"name": "sqlite-fanout", "hooks": ["prepare_connection"], "version": VERSION}]
    assert run(programs / "sqlite-utils", "memory", "SELECT fanout_version()", "--raw",
               PYTHONPATH=site) == VERSION
    run(programs / "python", "-c", "import sqlite_utils\n"
        f"sqlite_utils.Database(memory=True).executescript({EXPORT!r})",
        cwd=tmp_path, PYTHONPATH=site)
    assert_exported(tmp_path)

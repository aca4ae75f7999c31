"""The npm package, with better-sqlite3."""

import json

import pytest

from helpers import (ENVS, EXPORT, VERSION, assert_exported, attempt, documented, export_in_shell,
                     package, run)

MODULES = ENVS / "node/node_modules"
IMPORTS = {
    "cjs": "const Database = require('better-sqlite3');\n"
           "const {load, getLoadablePath} = require('sqlite-fanout');\n",
    "mjs": "import Database from 'better-sqlite3';\n"
           "import {load, getLoadablePath} from 'sqlite-fanout';\n",
}


@pytest.fixture
def project(tmp_path):
    """A project that has installed the package, and borrows the modules that are slow to build."""
    (tmp_path / "package.json").write_text("{}")
    run("npm", "install", "--offline", "--no-audit", package(f"sqlite-fanout-{VERSION}.tgz"),
        cwd=tmp_path)
    for name in "better-sqlite3", "@types":
        (tmp_path / "node_modules" / name).symlink_to(MODULES / name)
    return tmp_path


def node(project, code, kind="cjs"):
    (project / f"use.{kind}").write_text(IMPORTS[kind] + code)
    return run("node", f"use.{kind}", cwd=project).strip()


@pytest.mark.parametrize("kind", IMPORTS)
def test_exports(project, kind):
    assert node(project, f"""
        const db = new Database(':memory:');
        load(db);
        db.exec({json.dumps(EXPORT)});
        console.log(db.prepare('SELECT fanout_version()').pluck().get());
    """, kind) == VERSION
    assert_exported(project)


def test_documented_example_exports(project):
    run("node", "--eval", documented("js"), cwd=project)
    assert_exported(project)


def test_loadable_path_serves_the_shell(project):
    path = node(project, "console.log(getLoadablePath());")
    assert path == str(project / "node_modules/sqlite-fanout/fanout.so")
    export_in_shell(path, project)


def test_load_explains_a_wrong_argument(project):
    assert node(project, "try { load('app.db'); } catch (error) { console.log(`${error}`); }"
                ).startswith("TypeError: cannot load sqlite-fanout: load() takes an open database")


def test_package_names_its_version_and_platform(project):
    manifest = json.loads((project / "node_modules/sqlite-fanout/package.json").read_text())
    assert manifest["version"] == VERSION
    assert manifest["os"] + manifest["cpu"] == node(
        project, "console.log(process.platform, process.arch);").split()


def test_types_accept_a_database_and_refuse_a_name(project):
    (project / "use.mts").write_text(
        IMPORTS["mjs"] + "load(new Database(':memory:'));\n"
        "export const path: string = getLoadablePath();\n"
        "load('app.db');\n")
    result = attempt(MODULES / ".bin/tsc", "--strict", "--noEmit", "--module", "nodenext",
                     "use.mts", cwd=project)
    (error,) = result.stdout.splitlines()
    assert error.startswith("use.mts(5,6): error TS2345")

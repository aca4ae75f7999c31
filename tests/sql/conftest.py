"""Fixtures. Every test runs in an empty working directory of its own, which is `tmp_path`."""

import pytest

pytest.register_assert_rewrite("support")

import support  # noqa: E402


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def connect(working_directory):
    """Opens connections as support.connect does, and closes them after the test."""
    opened = []

    def open_one(*arguments, **options):
        opened.append(support.connect(*arguments, **options))
        return opened[-1]

    yield open_one
    for connection in opened:
        connection.close()


@pytest.fixture
def db(connect):
    """An in-memory database in autocommit mode, with the extension loaded."""
    return connect()


@pytest.fixture
def shell(working_directory):
    """Runs a script in the sqlite3 shell, as support.run_shell does."""
    return support.run_shell


@pytest.fixture(params=support.CODECS, ids=str)
def codec(request):
    """Each codec that is built in."""
    return request.param

"""These tests share the SQL tests' support module."""

import sys
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "sql"))
pytest.register_assert_rewrite("support", "awkward")

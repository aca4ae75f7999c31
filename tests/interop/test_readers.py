"""DuckDB, PyArrow, Polars and pandas get the source's values back, by the calls in the manual."""

import json
import os
import subprocess
from pathlib import Path

import pytest

import awkward
import readers

CASES = [case for reader in ("DuckDB", "PyArrow", "Polars", "pandas")
         for case in readers.cases(reader)]


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    root = tmp_path_factory.mktemp("readers")
    for compression in {case[2] for case in CASES}:
        awkward.export(root / compression, awkward.rows(), compression)
    requests, answers = root / "requests.json", root / "results.json"
    requests.write_text(json.dumps([(*case[:2], str(root / case[2])) for case in CASES]))
    python = Path(os.environ["PEERS_PREFIX"], "bin", "python")
    subprocess.run([python, "-I", readers.__file__, requests, answers], check=True, timeout=300)
    return dict(zip(CASES, json.loads(answers.read_text())))


@pytest.mark.parametrize("reader, dataset, compression", CASES)
def test_reader_gets_the_source_values(results, reader, dataset, compression):
    expected = awkward.rows()
    if reader == "pandas" and dataset in ("csv", "tsv"):  # as the manual warns
        expected = [[None if value == "" else value for value in row] for row in expected]
    awkward.assert_same(results[reader, dataset, compression], expected)

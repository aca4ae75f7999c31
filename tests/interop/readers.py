"""Runs the calls of docs/readers.md, in the Python that has the readers. The tests import it too.

Usage: readers.py REQUESTS RESULTS

REQUESTS is a JSON list of [reader, dataset, directory]. RESULTS gets, for each, the rows that were
read or the reader's error.
"""

import ast
import json
import os
import re
import sys
from pathlib import Path

PAGE = (Path(__file__).resolve().parents[2] / "docs" / "readers.md").read_text()
DATASETS = dict(re.findall(r"^\| `out/(\w+)` \| `(.+)` \|$", PAGE, re.M))
CODECS = {reader: re.findall(r"`(\w+)`", names)
          for reader, names in re.findall(r"^\| (\w+) \| (`gzip`.*) \|$", PAGE, re.M)}
BLOCKS = dict(re.findall(r"^## (\w+)\n\n```python\n(.*?)^```", PAGE, re.M | re.S))


def cases(reader):
    """What the page says that a reader reads: (reader, dataset, compression)."""
    return [(reader, dataset, compression) for dataset in DATASETS
            for compression in ["none", *(["gzip"] if dataset == "lake" else CODECS[reader])]]


def load(reader, names):
    """Runs the set-up in a reader's block, and returns its calls by dataset."""
    calls = {}
    for node in ast.parse(BLOCKS[reader]).body:
        if isinstance(node, ast.Assign) and node.targets[0].id in DATASETS:
            calls[node.targets[0].id] = ast.unparse(node.value)
        else:
            exec(ast.unparse(node), names)
    return calls


def records(reader, frame):
    if reader == "Spark":
        return [row.asDict() for row in frame.collect()]
    import pyarrow
    if reader == "pandas":
        return pyarrow.Table.from_pandas(frame, preserve_index=False).to_pylist()
    return pyarrow.table(frame).to_pylist()


def read(reader, call, directory, names):
    os.chdir(directory)
    if reader == "Spark":  # Java's working directory stays where it started
        call = call.replace("'out/", f"'{directory}/out/")
    try:
        return records(reader, eval(call, names))
    except Exception as error:
        return f"{call}: {error}"


def answer(requests_file, results_file, **names):
    requests = json.loads(Path(requests_file).read_text())
    calls = {reader: load(reader, names) for reader in {request[0] for request in requests}}
    results = [read(reader, calls[reader][dataset], directory, names)
               for reader, dataset, directory in requests]
    # DuckDB widens JSON's integers to 128 bits, which arrive as Decimal.
    Path(results_file).write_text(json.dumps(results, default=lambda wide: json.loads(str(wide))))


if __name__ == "__main__":
    answer(*sys.argv[1:])

"""A REAL is the shortest text that reads back to the same double, as Python's repr writes it."""

import array
import math
import random
import sys

import pytest

from support import export


def assert_written_as_repr(db, values):
    width = 50
    values = values + [0.0] * (-len(values) % width)
    columns = ", ".join(f"c{i}" for i in range(width))
    data, = export(db, f"{columns}, header = off",
                   [values[at:at + width] for at in range(0, len(values), width)]).values()
    texts = data.decode().replace(",", "\n").split()
    assert len(texts) == len(values)
    assert [pair for pair in zip(texts, map(repr, values)) if pair[0] != pair[1]][:10] == []


def test_edge_values_and_their_neighbours(db):
    edges = [0.0, 0.1 + 0.2, 1 / 3, 5e-324, sys.float_info.min, sys.float_info.max,
             9999999999999998.0, 123456789012345680.0, 2.2250738585072011e-308]
    edges += [math.ldexp(1, power) for power in range(-1074, 1024)]
    edges += [float(f"{digit}e{power}") for power in range(-323, 309) for digit in range(1, 10)]
    edges += [5e-324 * count for count in range(1000)]
    near = [other for value in edges for other in
            (math.nextafter(value, -math.inf), value, math.nextafter(value, math.inf))]
    assert_written_as_repr(db, [sign * value for value in near if math.isfinite(value)
                                for sign in (1, -1)])


def test_seeded_bit_patterns(db):
    doubles = array.array("d", random.Random(3).randbytes(8 * 1_500_000))
    assert_written_as_repr(db, list(filter(math.isfinite, doubles)))


def test_seeded_decimals_of_every_length(db):
    generator = random.Random(4)
    assert_written_as_repr(db, [
        float(f"{generator.getrandbits(bits)}e{power}")
        for bits in range(1, 61) for power in range(-25, 20) for _ in range(185)])


@pytest.mark.parametrize("format, line, infinity", [
    ("text", "{}\n", "Inf"), ("raw", "{}", "Inf"), ("csv", "{}\n", "Inf"), ("tsv", "{}\n", "Inf"),
    ("excel", "{}\r\n", "Inf"), ("jsonl", '{{"x":{}}}\n', "9e999"),
])
def test_each_format_writes_the_same_digits(db, format, line, infinity):
    values = [3.0, 3, -0.0, 0.1 + 0.2, 1e16, 1e-5, math.inf, -math.inf]
    texts = ["3.0", "3", "-0.0", "0.30000000000000004", "1e+16", "1e-05", infinity, "-" + infinity]
    data, = export(db, f"x, format = {format}", [(value,) for value in values]).values()
    assert data.decode().endswith("".join(map(line.format, texts)))

"""Each option, format and codec against the plain export, on 100 rows and on all."""

from dataclasses import dataclass
from typing import Iterator

from rig.cases import Case, Lineup, time_within
from rig.entries import BY_DAY, Maker, Script, case, export, small_and_large
from rig.site import Site

MOST = 1.2
FILES = 30
BYTES_A_ROW = 118


@dataclass(frozen=True)
class Feature:
    title: str
    options: str  # {rows} and {bytes} are a thirtieth of the log's
    earlier: Script | None = None  # leaves the files that the export finds
    plain: str = BY_DAY
    bounded: bool = True  # it writes the plain export's bytes, and so must keep up with it


def other_bytes(title: str, suffix: str, options: str = "") -> Feature:
    return Feature(title, f"path = day || '{suffix}'{options}", bounded=False)


FIRST_OF_EACH_DAY = "SELECT * FROM logs WHERE id IN (SELECT min(id) FROM logs GROUP BY day)"
TWO_COLUMNS = ", exclude = (ts, day, tenant, user_id, status, bytes, latency, agent)"

FEATURES = [
    Feature("partition_by", "partition_by = day, exclude = (), format = csv"),
    Feature("partition_by, beside its path", "partition_by = day, exclude = (), format = csv",
            plain="path = 'day=' || day || '/part-00000.csv'"),
    Feature("max_rows", "format = csv, max_rows = {rows}"),
    Feature("max_bytes", "format = csv, max_bytes = {bytes}"),
    Feature("append", f"{BY_DAY}, if_exists = append", export(BY_DAY, FIRST_OF_EACH_DAY)),
    Feature("append to gzip", "path = day || '.csv.gz', if_exists = append",
            export("path = day || '.csv.gz'", FIRST_OF_EACH_DAY), "path = day || '.csv.gz'"),
    Feature("replace", f"{BY_DAY}, if_exists = replace", export(BY_DAY)),
    Feature("prune", f"{BY_DAY}, if_exists = replace, prune = '*.csv'",
            export("path = 'old-' || day || '.csv'")),
    Feature("progress", f"{BY_DAY}, progress = on"),
    Feature("sync = off", f"{BY_DAY}, sync = off"),
    other_bytes("threads = 0", ".csv", ", threads = 0"),
    other_bytes("format: tsv", ".tsv"),
    other_bytes("format: excel", ".csv", ", format = excel"),
    other_bytes("format: jsonl", ".jsonl"),
    other_bytes("format: text", ".txt", TWO_COLUMNS),
    other_bytes("format: raw", ".bin", ", format = raw"),
    *(other_bytes(f"codec: {codec}", ".csv", f", compression = {codec}")
      for codec in ["gzip", "deflate", "zstd", "lz4", "lzop", "bzip2", "xz"]),
]


def against_plain(maker: Maker, feature: Feature, rows: int) -> Lineup:
    database = maker.site.logs(rows)
    share = -(-rows // FILES)
    options = feature.options.format(rows=share, bytes=(share + 1) * BYTES_A_ROW)
    plain = maker.run("plain", export(feature.plain), database)
    ours = maker.run(feature.title, export(options), database, base=plain, slow=True,
                     prepare=[maker.command(feature.earlier, database)] if feature.earlier else [])
    return Lineup([plain, ours], [time_within(ours, plain, MOST)] if feature.bounded else [])


def cases(site: Site) -> Iterator[Case]:
    for size, rows in small_and_large(site):
        for feature in FEATURES:
            yield case(site, f"{feature.title}, {size}", against_plain, feature, rows)

"""What the install tests share. `make test-install` builds the packages and runs them."""

import gzip
import os
import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
DIST = Path(os.environ["FANOUT_DIST"])
ENVS = Path(os.environ["FANOUT_ENVS"])
SQLITE3 = os.environ["SQLITE3"]
VERSION = re.search(r'FANOUT_VERSION "(.*)"', (ROOT / "ext/fanout.h").read_text())[1]

# Make exports its own settings, which a user's shell would not have. Pip gets no other sources.
USER_ENVIRONMENT = {"PATH": os.environ["PATH"], "HOME": os.environ["HOME"], "LC_ALL": "C",
                    "PIP_CONFIG_FILE": os.devnull}

CREATE = ("CREATE VIRTUAL TABLE temp.by_city USING fanout("
          "city, reading, dir = 'out', path = city || '.csv.gz')")
INSERT = "INSERT INTO by_city VALUES ('oslo', 3.5), ('lima', 19.0), ('oslo', 4.25)"
EXPORT = f"{CREATE}; {INSERT};"


def attempt(*command, cwd=None, **variables):
    return subprocess.run([str(word) for word in command], cwd=cwd, text=True, capture_output=True,
                          stdin=subprocess.DEVNULL, env={**USER_ENVIRONMENT, **variables})


def run(*command, **settings):
    """Returns the output of a command that has to succeed."""
    result = attempt(*command, **settings)
    assert result.returncode == 0, f"{command}\n{result.stdout}{result.stderr}"
    return result.stdout


def package(pattern):
    (path,) = DIST.glob(pattern)
    return path


def documented(language):
    """Returns the install page's example in that language."""
    return re.search(f"```{language}\n(.*?)```", (ROOT / "docs/install.md").read_text(), re.S)[1]


def files_under(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir()}


def assert_exported(folder):
    """Checks that EXPORT, or an example that does the same, ran in `folder`."""
    out = folder / "out"
    assert sorted(os.listdir(out)) == ["_SUCCESS", "lima.csv.gz", "oslo.csv.gz"]
    assert gzip.decompress((out / "lima.csv.gz").read_bytes()) == b"city,reading\nlima,19.0\n"
    assert (gzip.decompress((out / "oslo.csv.gz").read_bytes())
            == b"city,reading\noslo,3.5\noslo,4.25\n")


def export_in_shell(extension, folder, launcher=()):
    output = run(*launcher, SQLITE3, "-bail", ":memory:", f'.load "{extension}"', EXPORT,
                 "SELECT fanout_version()", cwd=folder)
    assert output == f"{VERSION}\n"
    assert_exported(folder)


def needed_libraries(binary):
    return re.findall(r"\(NEEDED\).*\[(lib.*?)\.so", run("readelf", "--dynamic", binary))


def symbols(binary, *flags):
    listing = run("nm", "--format=just-symbols", *flags, binary)
    return {line for line in listing.split() if not line.endswith(":")}

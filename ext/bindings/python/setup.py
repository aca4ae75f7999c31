"""Packages the loader with the extension, which the project's Makefile builds.

There is no pyproject.toml on purpose: with one, pip wants to fetch setuptools from an index.
"""

import subprocess
import sysconfig
from pathlib import Path

from setuptools import setup
from setuptools.command.build_py import build_py

ROOT = Path(__file__).resolve().parent.parent.parent.parent
MAKE = ["make", "--no-print-directory", "-C", str(ROOT)]

if not (ROOT / "ext" / "fanout.h").exists():
    raise SystemExit("This package is built from the whole sqlite-fanout source tree, not from a "
                     "copy of this folder. Install it in place, or use `make wheel`.")


class BuildWithExtension(build_py):
    def run(self) -> None:
        super().run()
        package = Path(self.build_lib).resolve() / "sqlite_fanout"
        subprocess.run([*MAKE, "install-extension", "DESTDIR=", f"LIBDIR={package}"], check=True)


setup(
    name="sqlite-fanout",
    version=subprocess.check_output([*MAKE, "version"], text=True).strip(),
    description="SQLite extension that routes INSERTed rows into files, transactionally",
    python_requires=">=3.8",
    packages=["sqlite_fanout"],
    package_data={"sqlite_fanout": ["py.typed"]},
    entry_points={"sqlite_utils": ["fanout = sqlite_fanout.plugin"]},
    cmdclass={"build_py": BuildWithExtension},
    # The extension belongs to one platform, and to no version of Python.
    options={"bdist_wheel": {"plat_name": sysconfig.get_platform()}},
    zip_safe=False,
)

"""Set up .venv if need be, then run one of its programs.

python3 scripts/bootstrap.py musiclayout generate "upbeat pop" -o song.wav
python3 scripts/bootstrap.py --dev pytest
"""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
import venv
from ctypes.util import find_library
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PROGRAMS = ROOT / ".venv" / ("Scripts" if os.name == "nt" else "bin")
TESTED_TORCH = "torch==2.13.0"
PLAYER_PACKAGES = {"fluidsynth": "libfluidsynth3", "openmpt": "libopenmpt0"}


def run(*command: str | Path) -> None:
    if status := subprocess.call(command):
        sys.exit(status)


def install(extras: str) -> None:
    """Does nothing if this pyproject.toml has been installed already."""
    stamp, wanted = ROOT / ".venv" / f"installed{extras}", (ROOT / "pyproject.toml").read_bytes()
    if stamp.exists() and stamp.read_bytes() == wanted:
        return
    print("Installing into .venv. The first time takes a few minutes.", file=sys.stderr)
    if not shutil.which("pip", path=PROGRAMS):
        venv.create(ROOT / ".venv", with_pip=True)
    pip = (PROGRAMS / "python", "-m", "pip", "--quiet")
    if not list(PROGRAMS.glob("torchrun*")):  # a torch that the user put there stays
        run(*pip, "install", TESTED_TORCH)
    run(*pip, "install", "--editable", f"{ROOT}{extras}")
    stamp.write_bytes(wanted)


def install_test_programs() -> None:
    """Chromium for the editor's tests, espeak-ng for those of sung words, and two players for the ears' recipe.

    They are Debian's when run as root there, as in a container. Elsewhere Playwright brings its own Chromium, and
    tests that lack one of the others are skipped.
    """
    missing = [name for name in ("chromium", "espeak-ng") if not shutil.which(name)]
    missing += [package for library, package in PLAYER_PACKAGES.items() if not find_library(library)]
    if missing and Path("/etc/debian_version").exists() and os.geteuid() == 0:
        run("apt-get", "update", "-qq")
        run("apt-get", "install", "-y", "-qq", *missing)
    elif "chromium" in missing:
        run(PROGRAMS / "playwright", "install", "chromium")


def main(arguments: list[str]) -> None:
    if sys.version_info < (3, 10):  # noqa: UP036
        sys.exit(f"error: This is Python {sys.version.split()[0]}. MusicLayout needs 3.10 or later.")
    for_development = arguments[:1] == ["--dev"]
    install("[dev]" if for_development else "")
    if for_development:
        install_test_programs()
    if command := arguments[for_development:]:
        run(PROGRAMS / command[0], *command[1:])


if __name__ == "__main__":
    main(sys.argv[1:])

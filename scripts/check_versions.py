"""Run the tests on the oldest or the newest supported Python and libraries.

python scripts/check_versions.py oldest FOLDER [pytest's arguments]

The environment is built in FOLDER once. Python and torch come from conda-forge, through `micromamba`, because PyPI's
torch for Linux brings gigabytes of CUDA. Tests that need a ComfyUI are left out, since that has a Python of its own.
"""

import argparse
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PYTHONS = {"oldest": "3.10", "newest": "3.13"}
RAISED_BOUNDS = {"safetensors": "0.4.3"}  # transformers accepts nothing older
NEEDS_COMFYUI = ("tests/comfyui", "tests/parity/test_comfyui.py")
NEEDS_DIFFUSERS = ("tests/parity",)  # no diffusers with ACE-Step accepts the oldest huggingface_hub
SHOWN = ("torch", "transformers", "numpy", "huggingface_hub", "safetensors", "tokenizers", "pydantic")


def run(*command: str | Path) -> None:
    if status := subprocess.call(command, cwd=ROOT):
        sys.exit(status)


def requirements(age: str) -> dict[str, str]:
    """All of pyproject.toml's but the linters, each with its pin if it has one."""
    text = (ROOT / "pyproject.toml").read_text("utf-8")
    listed = re.findall(
        r'"([\w-]+)(?:>=([\d.]+))?[";]', text[text.index("\ndependencies") : text.index("[project.scripts]")]
    )
    bounds = {name: bound for name, bound in listed if not re.match("ruff|mypy|types-|playwright", name)}
    if age == "newest":
        return dict.fromkeys(bounds, "")
    return {name: bound and f"=={bound}" for name, bound in (bounds | RAISED_BOUNDS).items() if name != "diffusers"}


def build(age: str, folder: Path, python: Path) -> None:
    pins = requirements(age)
    torch = f"pytorch[version='{pins.pop('torch') or '*'}',build='cpu_*']"
    if not python.exists():
        wanted = (f"python={PYTHONS[age]}", "pip", torch, f"numpy{pins['numpy']}")
        run("micromamba", "create", "--yes", "--quiet", "--prefix", folder, "--channel", "conda-forge", *wanted)
    pip = (python, "-m", "pip", "--quiet", "install", "--no-compile")
    run(*pip, "--upgrade", *(name + pin for name, pin in pins.items()))
    run(*pip, "--no-deps", "--editable", ROOT)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("age", choices=PYTHONS)
    parser.add_argument("folder", type=lambda text: Path(text).resolve())
    arguments, for_pytest = parser.parse_known_args()
    python = arguments.folder / ("python.exe" if sys.platform == "win32" else "bin/python")
    stamp, wanted = arguments.folder / "built-for", arguments.age.encode() + (ROOT / "pyproject.toml").read_bytes()
    if not stamp.exists() or stamp.read_bytes() != wanted:
        build(arguments.age, arguments.folder, python)
        stamp.write_bytes(wanted)
    versions = (
        f"import sys, importlib.metadata as m; print(sys.version, *(f'{{n}} {{m.version(n)}},' for n in {SHOWN}))"
    )
    run(python, "-c", versions)
    left_out = NEEDS_COMFYUI + NEEDS_DIFFUSERS * (arguments.age == "oldest")
    run(python, "-m", "pytest", *(f"--ignore={path}" for path in left_out), *for_pytest)


if __name__ == "__main__":
    main()

import ast
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from packaging.requirements import Requirement

ROOT = Path(__file__).parents[1]
LAYERS = [
    {"errors", "files"},
    {"layout"},
    {"audio", "midi"},
    {"models"},
    {"planning"},
    {"generation"},
    {"training"},
    {"evaluation"},
    {"cli", "nodes"},
]
COMFYUI = ("comfy", "comfy_api", "comfy_execution", "folder_paths", "server")
LAYER_OF = {name: level for level, names in enumerate(LAYERS) for name in names}
SOURCES = [path for name in LAYER_OF for path in (*ROOT.glob(f"{name}/**/*.py"), *ROOT.glob(f"{name}.py"))]


def imports(path, source):
    """The top-level name of each import, and whether it is the project's own."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from ((alias.name.split(".")[0], False) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            package = path.parts[: -node.level] if node.level else ()
            for module in [node.module] if node.module else [alias.name for alias in node.names]:
                yield [*package, *module.split(".")][0], node.level > 0


def forbidden_imports(path, source):
    folder = path.parts[0].removesuffix(".py")
    # The package's own name would not load in ComfyUI, where its folder can be called anything.
    foreign = {"musiclayout"} if folder == "nodes" else {"musiclayout", *COMFYUI}
    foreign |= {"torch", "numpy"} if folder == "layout" else set()
    return [
        name
        for name, is_own in imports(path, source)
        if (LAYER_OF[name] > LAYER_OF[folder] if is_own else name in foreign)
    ]


def test_imports_point_down_and_only_nodes_import_comfyui():
    assert {path.parent.name for path in ROOT.glob("*/__init__.py")} <= LAYER_OF.keys()
    for path in SOURCES:
        assert not forbidden_imports(path.relative_to(ROOT), path.read_bytes()), path


@pytest.mark.parametrize(
    ("path", "source", "name"),
    [
        ("models/mini/a.py", "from ...planning.planner import plan", "planning"),
        ("midi/a.py", "def later():\n    from .. import layout, training", "training"),
        ("files.py", "from .layout import Layout", "layout"),
        ("generation/a.py", "import comfy.utils", "comfy"),
        ("nodes/a.py", "from musiclayout import layout", "musiclayout"),
        ("layout/a.py", "import torch", "torch"),
    ],
)
def test_a_forbidden_import_would_be_found(path, source, name):
    assert forbidden_imports(Path(path), source) == [name]


def test_requirements_txt_is_the_packages_list_with_lower_bounds_only():
    listed = (ROOT / "requirements.txt").read_text().splitlines()
    declared = re.search(r"^dependencies = (\[.*?^\])", (ROOT / "pyproject.toml").read_text(), re.M | re.S)
    assert listed == ast.literal_eval(declared[1])
    assert all(re.fullmatch(r"[\w-]+>=[\d.]+(; .*)?", each) for each in listed)


def test_the_synthesiser_is_required_only_on_machines_that_it_has_wheels_for():
    requirements = map(Requirement, (ROOT / "requirements.txt").read_text().splitlines())
    marker = next(each.marker for each in requirements if each.name == "midirenderer")
    machines = ("x86_64", "AMD64", "arm64", "aarch64", "ARM64", "ppc64le", "riscv64", "s390x")
    assert [marker.evaluate({"platform_machine": each}) for each in machines] == [True] * 4 + [False] * 4


def test_every_subpackage_is_installed():
    packages = {".".join(["musiclayout", *path.parent.relative_to(ROOT).parts]) for path in SOURCES}
    assert packages == set(re.findall(r'^    "(musiclayout[\w.]*)",$', (ROOT / "pyproject.toml").read_text(), re.M))


def test_importing_touches_no_network_and_no_global_setting(tmp_path):
    def effects(*names):
        command = [sys.executable, Path(__file__).with_name("import_probe.py"), *names]
        return json.loads(subprocess.check_output(command, env=os.environ | {"PYTHONPATH": str(tmp_path)}))

    used = ("generation", "planning", "models", "layout", "midi", "audio", "cli")  # nodes are tested inside ComfyUI
    paths = [path.relative_to(ROOT) for path in SOURCES if path.relative_to(ROOT).parts[0] in used]
    paths = [path for path in paths if path.stem not in ("evaluate", "experiment")]  # these load the metrics' libraries
    names = [".".join(["musiclayout", *path.with_suffix("").parts]).removesuffix(".__init__") for path in paths]
    (tmp_path / "control.py").write_text("import sys; sys.setrecursionlimit(1234)")
    assert effects(*names, "control") == ["recursion"]

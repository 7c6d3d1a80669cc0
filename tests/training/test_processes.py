"""Two CPU processes under `accelerate launch`, which meet on 127.0.0.1."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file

from musiclayout.generation import load_take
from musiclayout.layout import write_layout

from ..songs import SHORT
from .music import run

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="names Linux's loopback interface")
SONG_LIST = "name,prompt\na,pop\nb,pop\nc,rock"
HAS_FSDP = torch.__version__ >= "2.8"


@pytest.fixture(scope="module")
def generate(tmp_path_factory):
    layout = tmp_path_factory.mktemp("layout") / "short.json"
    write_layout(SHORT, layout)
    return ["generate", "pop", "--layout", layout, "--takes", 3, "--device", "cpu"]


@pytest.fixture(scope="module")
def launched(tmp_path_factory, lm_command, generate, music):
    folder = tmp_path_factory.mktemp("launched")
    (folder / "list.csv").write_text(SONG_LIST)
    commands = [
        ("ddp", ["dataset", music, "--model", "mini", "--device", "cpu", "-o", "dataset"]),
        ("ddp", [*generate, "-o", "song.wav"]),
        ("ddp", ["batch", "list.csv", "--device", "cpu", "--duration", 4, "-o", "batch"]),
        ("ddp", [*lm_command, "-o", "ddp"]),
        *[("fsdp", [*lm_command, "-o", "fsdp"])] * HAS_FSDP,
    ]
    with socket.create_server(("127.0.0.1", 0)) as unused:
        port = unused.getsockname()[1]
    launcher = f"--multi_gpu --num_processes 2 --main_process_ip 127.0.0.1 --main_process_port {port}".split()
    script = [
        Path(__file__).with_name("launched.py"),
        json.dumps([(kind, [*map(str, each)]) for kind, each in commands]),
    ]
    subprocess.run(
        [sys.executable, "-m", "accelerate.commands.launch", *launcher, *script],
        cwd=folder,
        env=os.environ
        | {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1", "HF_HOME": str(folder), "HF_HUB_OFFLINE": "1"},
        check=True,
        timeout=600,
    )
    return folder


@pytest.mark.parametrize(
    "kind", ["ddp", pytest.param("fsdp", marks=pytest.mark.skipif(not HAS_FSDP, reason="needs torch 2.8"))]
)
def test_two_processes_give_the_loss_and_the_weights_of_one(launched, tuned_lm, ace_step, kind):
    """The batch of three does not divide between them."""
    one, two = (json.loads((folder / "training.json").read_bytes()) for folder in (tuned_lm, launched / kind))
    assert two["development_losses"]["stage_2"] == pytest.approx(one["development_losses"]["stage_2"], abs=1e-5)
    one, two = (load_file(folder / "model.safetensors") for folder in (tuned_lm, launched / kind))
    torch.testing.assert_close(two, one, rtol=0.01, atol=1e-4)
    name = "layers.0.mlp.up_proj.weight"
    assert (two[f"model.{name}"] - ace_step.stages.parts["LM"].read(name)).abs().max() > 5e-3


def test_two_processes_make_the_dataset_of_one(launched, mini_dataset):
    assert (launched / "dataset" / "dataset.json").read_bytes() == (mini_dataset / "dataset.json").read_bytes()
    assert len(list((launched / "dataset" / "items").iterdir())) == 4


def test_two_processes_make_the_takes_of_one(launched, generate, tmp_path):
    assert run(*generate, "-o", tmp_path / "song.wav") == 0
    for name in ("song-01.wav", "song-02.wav", "song-03.wav"):
        one, two = (load_take(folder / name).codes for folder in (tmp_path, launched))
        assert one.seed == two.seed and torch.equal(one.indices, two.indices)


def test_two_processes_make_the_batch_of_one(launched, tmp_path):
    (tmp_path / "list.csv").write_text(SONG_LIST)
    assert run("batch", tmp_path / "list.csv", "--duration", 4, "-o", tmp_path / "batch") == 0
    one, two = ((folder / "batch" / "manifest.csv").read_text("utf-8") for folder in (tmp_path, launched))
    assert one == two and one.count('"done"') == 3 and not (launched / "batch" / "replaced").exists()


def test_generation_alone_does_not_import_accelerate(generate, tmp_path):
    command = [sys.executable, "-X", "importtime", "-m", "musiclayout", *generate, "--takes", 1, "-o", "a.mid"]
    imported = subprocess.run([*map(str, command)], cwd=tmp_path, capture_output=True, text=True, check=True).stderr
    assert "musiclayout.generation.processes" in imported and "| accelerate" not in " ".join(imported.split())

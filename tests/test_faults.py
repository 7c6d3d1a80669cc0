"""Cancelling, running out of memory or disk, and being killed: no partial file is left, and the next run works."""

import io
import subprocess
import sys
from contextlib import nullcontext
from itertools import count

import pytest
import safetensors.torch
import torch

from musiclayout.cli import generate, main
from musiclayout.errors import MusicLayoutError
from musiclayout.files import atomic_write
from musiclayout.generation import RenderSettings, compose, load_model, load_take, plan, redo, render
from musiclayout.layout import read_layout, write_layout

from .full_disk import disk_with_room_for
from .random_checkpoints import write_checkpoints
from .songs import SHORT

PROMPT = "pop, 2 seconds"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture(scope="module", params=["mini", "ace-step"])
def model(request, mini, tmp_path_factory):
    if request.param == "mini":
        return mini
    return load_model(write_checkpoints(tmp_path_factory.mktemp("ace")), download=False)


def every_stage(model, progress=lambda *_: None):
    (codes,) = compose(model, PROMPT, plan(model, PROMPT, progress=progress), progress=progress)
    take = render(model, codes, RenderSettings(steps=2), progress=progress)
    return redo(model, take, sections=["s0"], progress=progress)[0].waveform


def failing_at(number, fault):
    calls = count()

    def callback(*_):
        if next(calls) == number:
            raise fault

    return callback


def test_after_a_cancel_in_any_stage_the_next_run_is_the_same(model):
    stages = []
    clean = every_stage(model, lambda stage, *_: stages.append(stage))
    last_of_each = [index for index, stage in enumerate(stages) if stages[index + 1 : index + 2] != [stage]]
    assert len(last_of_each) >= 7  # the plan, then codes, latents and audio twice
    for number in last_of_each:
        with pytest.raises(KeyboardInterrupt):
            every_stage(model, failing_at(number, KeyboardInterrupt))
    assert every_stage(model).equal(clean)


def test_after_memory_runs_out_inside_any_network_the_next_run_is_the_same(model):
    calls = []
    with torch.nn.modules.module.register_module_forward_pre_hook(lambda module, _: calls.append(type(module))):
        clean = every_stage(model)
    for number in sorted({calls.index(kind) for kind in calls})[:: len(set(calls)) // 5]:
        fault = failing_at(number, torch.OutOfMemoryError)
        with torch.nn.modules.module.register_module_forward_pre_hook(fault), pytest.raises(torch.OutOfMemoryError):
            every_stage(model)
    assert every_stage(model).equal(clean)


@pytest.mark.parametrize(
    ("fault", "status", "message"),
    [
        (KeyboardInterrupt, 130, "Cancelled."),
        (MemoryError, 1, "error: Out of memory."),
        (torch.OutOfMemoryError("CUDA out of memory. Tried to allocate"), 1, "error: Out of memory."),
    ],
)
def test_the_command_line_says_what_stopped_it(monkeypatch, capsys, folder, fault, status, message):
    monkeypatch.setattr(generate, "terminal_progress", lambda: nullcontext(failing_at(3, fault)))
    assert main(["generate", PROMPT, "-o", "song.wav"]) == status
    assert message in capsys.readouterr().err and not list(folder.iterdir())


def test_the_cpus_own_allocation_failure_is_recognised(monkeypatch, capsys):
    monkeypatch.setattr("musiclayout.cli.plan.run", lambda _: torch.empty(2**60, dtype=torch.uint8))
    assert main(["plan", PROMPT, "-o", "plan.json"]) == 1
    assert "Out of memory" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["a.wav", "a.flac", "a.mid", "a.json", "a.png"])
def test_a_full_disk_keeps_the_old_file(capsys, folder, name):
    command = ["plan" if name in ("a.json", "a.png") else "generate", PROMPT, "-o", name]
    (folder / name).write_text("old")
    with disk_with_room_for(40):
        status = main(command)
    assert status == 1 and f"error: Cannot write {name}: File too large." in capsys.readouterr().err
    assert [path.read_text() for path in folder.iterdir()] == ["old"]
    assert main(command) == 0 and (folder / name).stat().st_size > 40


@pytest.mark.parametrize("library", ["torch", "safetensors"])
def test_a_full_disk_under_a_checkpoint_is_named(folder, library):
    weights = {"weight": torch.zeros(100_000)}
    with (
        pytest.raises(MusicLayoutError, match=r"Cannot write weights: .*File too large"),
        disk_with_room_for(10_000),
        atomic_write("weights") as temporary,
    ):
        if library == "torch":
            with temporary.open("wb") as file:
                torch.save(weights, file)
        else:
            safetensors.torch.save_file(weights, temporary)
    assert not list(folder.iterdir())


def test_a_killed_save_leaves_the_old_file_and_the_next_clears_up(folder):
    write_layout(SHORT, "song.json")
    killed = "with atomic_write('song.json') as temporary: temporary.write_text('{'); os._exit(9)"
    script = f"import os; from musiclayout.files import atomic_write\n{killed}"
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 9
    assert read_layout("song.json") == SHORT and len(list(folder.glob(".partial-*.json"))) == 1
    write_layout(SHORT, "song.json")
    assert [path.name for path in folder.iterdir()] == ["song.json"]


def test_a_name_that_the_console_cannot_show_is_no_failure(monkeypatch):
    write_layout(SHORT, "song.json")
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(output := io.BytesIO(), "cp1252", write_through=True))
    assert main(["generate", "pop", "--layout", "song.json", "-o", "曲 1.wav"]) == 0
    assert b"\\u66f2 1.wav" in output.getvalue() and load_take("曲 1.wav").layout == SHORT

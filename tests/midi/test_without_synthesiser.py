"""Where midirenderer has no wheel, all but the playing of notes works."""

import os
import site
import subprocess
import sys
from pathlib import Path

from ..random_checkpoints import write_checkpoints

_COMMANDS = """
import sys
from musiclayout.cli import main
for model, output in ((sys.argv[1], "ace.wav"), ("mini", "mini.wav")):
    main(["generate", "pop, 2 seconds", "--steps", "2", "--model", model, "-o", output])
"""


def test_ace_step_makes_a_song_and_mini_names_what_it_lacks(tmp_path):
    packages, songs = tmp_path / "packages", tmp_path / "songs"
    packages.mkdir(), songs.mkdir()
    (packages / "musiclayout").symlink_to(Path(__file__).parents[2])
    for path in (path for folder in site.getsitepackages() for path in Path(folder).glob("*")):
        if not path.name.startswith(("midirenderer", "musiclayout")) and not (packages / path.name).exists():
            (packages / path.name).symlink_to(path)
    command = [sys.executable, "-S", "-c", _COMMANDS, write_checkpoints(tmp_path / "ace")]
    run = subprocess.run(command, cwd=songs, env=os.environ | {"PYTHONPATH": str(packages)}, capture_output=True)
    assert b"error: Playing mini or a MIDI file needs the synthesiser midirenderer" in run.stderr
    assert run.returncode == 0 and [path.name for path in songs.iterdir()] == ["ace.wav"]

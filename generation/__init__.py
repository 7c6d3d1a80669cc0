"""The Python API: plan, compose, render, check, redo, save and export."""

from ..audio.analysis.report import Report
from ..audio.editing.conforming.settings import ConformSettings
from ..audio.metadata import MarkedAudio
from ..audio.recording import Recording
from ..models import load_model
from ..models.whisper import Whisper
from ..planning.planner import plan
from .compose import compose
from .conditions import Conditions
from .conforming import conform
from .cutting import Cut, cut
from .export import export
from .export_settings import ExportSettings
from .game_music import layers, stingers, with_intro_and_outro
from .insisting import insist
from .mixing import mix_under
from .ranking import check, rank
from .recordings import take_from_audio
from .redo import redo
from .render import encode_timbre, midi_of, render
from .settings import ComposeSettings, RenderSettings, Steering
from .stems import stems_of
from .sung_words import lrc_of
from .take import Codes, Take
from .take_file import load_take, save_take

__all__ = [
    "Codes",
    "ComposeSettings",
    "Conditions",
    "ConformSettings",
    "Cut",
    "ExportSettings",
    "MarkedAudio",
    "Recording",
    "RenderSettings",
    "Report",
    "Steering",
    "Take",
    "Whisper",
    "check",
    "compose",
    "conform",
    "cut",
    "encode_timbre",
    "export",
    "insist",
    "layers",
    "load_model",
    "load_take",
    "lrc_of",
    "midi_of",
    "mix_under",
    "plan",
    "rank",
    "redo",
    "render",
    "save_take",
    "stems_of",
    "stingers",
    "take_from_audio",
    "with_intro_and_outro",
]

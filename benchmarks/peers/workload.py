"""The one song that is timed, and checkpoints of random weights to make it with."""

import json
import math
import random
from dataclasses import replace
from functools import cache

import torch
from tokenizers import ByteLevelBPETokenizer

from musiclayout.generation import Conditions, Steering
from musiclayout.generation.steering import song_text
from musiclayout.layout import Layout, Role, Section
from musiclayout.models import load_model
from musiclayout.models.acestep import prompts
from musiclayout.models.acestep.architecture import published_architecture, stored_shapes
from musiclayout.models.acestep.discovery import VAE_STRIDES
from musiclayout.models.acestep.wording import PROSE
from musiclayout.models.nn.blocks import BlockConfig

SONG_S = 240
N_TAKES = 16
PROMPT = "warm indie pop with a female singer, jangly guitars and a big final chorus"
REDONE = "bridge"  # 20 s that start half way through

_SOFT = "acoustic_piano:mid:sparse:low strings:mid:sparse:low"
_GROOVE = "drums:low:med:med bass:low:med:med electric_guitar:mid:med:med"
_FULL = "drums:low:dense:high bass:low:dense:high electric_guitar:mid:dense:high synth_pad:high:med:high"
_LYRICS = {
    "first": "Morning on the early train/Coffee cooling in my hand/Fields go by in sheets of rain/Nothing as I planned",
    "second": "Evening in a borrowed room/Street lamps humming through the blind/I have learned a tune/For all I left",
    "rise": "But I count the miles/And they are getting fewer",
    "chorus": "Leave the porch light on for me/I am closer than I seem/Every road runs to the sea/Leave the light on",
    "bridge": "If the door has changed its colour/I will know it by the step",
    None: "",
}
_SECTIONS = [  # label, end, family, variation, roles, lyrics
    ("intro", 16, None, None, _SOFT, None),
    ("verse", 48, "a", None, _GROOVE, "first"),
    ("prechorus", 64, None, None, _GROOVE, "rise"),
    ("chorus", 88, "b", None, _FULL, "chorus"),
    ("verse", 120, "a", "light_var", _GROOVE, "second"),
    ("bridge", 140, None, None, _SOFT, "bridge"),
    ("solo", 168, None, None, _FULL, None),
    ("chorus", 192, "b", "same", _FULL, "chorus"),
    ("chorus", 216, "b", "strong_var", _FULL, "chorus"),
    ("outro", 240, None, None, _SOFT, None),
]
FOLDERS = {
    "DiT": "acestep-v15-turbo",
    "LM": "acestep-5Hz-lm-1.7B",
    "text encoder": "Qwen3-Embedding-0.6B",
    "VAE": "vae",
}
_POOL_VALUES = 4_194_301  # a prime, so that no two rows of a matrix are alike


def song(seconds):
    """Ten sections. A shorter song, for a quick trial, has the same ones in proportion."""
    sections, start_s = [], 0
    for index, (label, end, family, variation, roles, words) in enumerate(_SECTIONS):
        name, end_s = label if label == REDONE else f"s{index}", end * seconds / SONG_S
        played, lyrics = tuple(map(Role.parse, roles.split())), _LYRICS[words].replace("/", "\n")
        sections.append(Section(name, start_s, end_s, label, played, family, variation, lyrics=lyrics))
        start_s = end_s
    return Layout(tuple(sections), 120, "A minor", "4/4")


def text_of(layout):
    return song_text(Conditions.of(PROMPT), layout, Steering(), PROSE)


def redone_frames(model, layout):
    return model.code_spans(layout)[[section.id for section in layout.sections].index(REDONE)]


def architecture(size):
    """The 2B turbo with the 1.7B LM. `small` keeps their vocabularies and rates, and ComfyUI's fixed head size."""
    true = published_architecture()
    if size == "true":
        return true
    block = BlockConfig(16, 32, 2, 1, 128)
    return replace(
        true,
        dit=replace(true.dit, block=block, n_layers=2, condition_size=16),
        encoders=replace(true.encoders, block=block, text_size=16),
        lm=replace(true.lm, block=block, n_layers=1),
        text_encoder=replace(true.text_encoder, block=block, n_layers=1),
        vae_width=2,
    )


def load(folder, size, **options):
    return load_model(folder / size / FOLDERS["DiT"], download=False, **options)


def weights_file(folder, size, kind):
    stem = "diffusion_pytorch_model" if kind == "VAE" else "model"
    return folder / size / FOLDERS[kind] / f"{stem}.safetensors"


def write_checkpoints(folder, size):
    """As upstream lays them out."""
    for kind, name in FOLDERS.items():
        (folder / size / name).mkdir(parents=True)
        shapes = stored_shapes(architecture(size).empty_networks(), kind)
        _write_random(weights_file(folder, size, kind), shapes)
        (folder / size / name / "config.json").write_text(
            json.dumps({"downsampling_ratios": VAE_STRIDES} if kind == "VAE" else {})
        )
    _write_tokenizer(folder / size / FOLDERS["text encoder"])


def _write_random(file, shapes):
    """Each tensor goes round one pool of random numbers from a place of its own, so this runs at the disk's speed."""
    header, n_bytes, starts = {}, 0, random.Random(0)
    for name, shape in shapes.items():
        header[name] = {
            "dtype": "BF16",
            "shape": shape,
            "data_offsets": [n_bytes, n_bytes := n_bytes + 2 * math.prod(shape)],
        }
    encoded = json.dumps(header).encode()
    encoded += b" " * (-len(encoded) % 64 + 56)  # which aligns the first tensor
    with file.open("wb") as output:
        output.write(len(encoded).to_bytes(8, "little") + encoded)
        for name, shape in shapes.items():
            pool, start, n_left = _pool(*_spread(name, shape)), starts.randrange(_POOL_VALUES), math.prod(shape)
            while n_left:
                piece = pool[start : start + n_left]
                output.write(piece)
                start, n_left = 0, n_left - len(piece)


def _spread(name, shape):
    """The mean and deviation that keep activations near 1, and so clear of the slow subnormal numbers."""
    if name.endswith("weight_g"):
        return 0.6, 0.05
    if not name.endswith(".weight"):
        return 0, 0.2
    return (1, 0.2) if len(shape) == 1 else (0, math.prod(shape[1:]) ** -0.5)


@cache
def _pool(mean, deviation):
    values = torch.randn(_POOL_VALUES, generator=torch.Generator().manual_seed(0))
    return (mean + deviation * values).bfloat16().view(torch.int16).numpy()


def _write_tokenizer(folder):
    """It has a token for each word of these prompts, as Qwen's nearly has, and needs no download."""
    layout = song(SONG_S)
    text, metadata = text_of(layout), prompts.Metadata.of(layout)
    pieces = [
        *prompts.before_codes(text, metadata),
        *prompts.dit_caption(text.caption, metadata),
        *prompts.dit_lyrics(text),
        *prompts.NEGATIVE_PROMPT,
    ]
    words = [piece for piece in pieces if isinstance(piece, str)] + [
        PROSE.section_caption(text.caption, each) for each in layout.sections
    ]
    tokenizer = ByteLevelBPETokenizer()
    tokenizer.train_from_iterator(words, min_frequency=1, show_progress=False)
    tokenizer.save_model(str(folder))

"""Repaint, extension, cover and extraction, from a recording to latents, against diffusers' pipeline.

The reference takes the mean of the VAE's posterior, as we do, and starts from our noise.
"""

from dataclasses import replace
from functools import cache

import pytest
import torch
from diffusers.models.autoencoders.autoencoder_oobleck import OobleckDiagonalGaussianDistribution

from musiclayout.generation import Recording, RenderSettings, redo, render, stems_of, take_from_audio
from musiclayout.generation.settings import derive_seed
from musiclayout.layout import Layout, Role, Section
from musiclayout.planning import read_request

from . import references

BASS = (Role.parse("bass:low:med:med"),)
LAYOUT = Layout(
    tuple(Section(f"s{n}", 2 * n, 2 * n + 2, label, BASS) for n, label in enumerate(("intro", "bridge", "outro"))),
    240,
    "A minor",
    "2/4",
)
CAPTION, LYRICS, STEPS = "Warm soul with a Rhodes piano.", "[Verse]\nHold on to the morning", 4
SIZES = pytest.mark.parametrize("size", ["2b", "xl"], ids=["turbo", "xl-sft with APG"])
pipeline_of = cache(references.pipeline)


@pytest.fixture
def theirs(qwen_tokenizer_folder, monkeypatch):
    monkeypatch.setattr(OobleckDiagonalGaussianDistribution, "sample", lambda self, generator=None: self.mode())

    def run(model, audio, seed, after_step=lambda x, step, noise, pipeline: x, **task):
        noise = torch.randn(audio.shape[1] // 1920, 64, generator=torch.Generator().manual_seed(seed))[None]
        settings = {
            "src_audio": audio,
            "prompt": CAPTION,
            "lyrics": LYRICS,
            "vocal_language": "en",
            "audio_duration": audio.shape[1] // 48000,
            "bpm": 240,
            "keyscale": "A minor",
            "timesignature": "2",
            "num_inference_steps": STEPS,
            "guidance_scale": model.defaults.guidance[-1],
            "shift": model.defaults.shift,
        }
        return pipeline_of(model, qwen_tokenizer_folder)(
            **settings | task,
            latents=noise,
            output_type="latent",
            callback_on_step_end=lambda pipeline, step, t, x: {
                "latents": after_step(x["latents"], step, noise, pipeline)
            },
        ).audios[0]

    return run


def recorded(model):
    audio = 0.2 * torch.randn(2, 6 * 48000).clamp(-4, 4) * torch.linspace(0.1, 1, 6 * 48000)
    take = take_from_audio(
        model, Recording("song", audio, 48000), read_request(CAPTION, lyrics=LYRICS), LAYOUT, language="en"
    )
    return replace(take, settings=replace(take.settings, steps=STEPS))


def repainted(theirs, model, audio, start_s, end_s, sentences):
    """With the step that upstream has and diffusers lacks: frames outside the span are the noised source."""

    def injected(x, step, noise, pipeline):
        source, _ = pipeline.prepare_src_latents("cpu", torch.float32, src_audio=audio)
        kept = source.lerp(noise, pipeline.scheduler.sigmas[step + 1])
        kept[:, round(25 * start_s) : 25 * end_s] = x[:, round(25 * start_s) : 25 * end_s]
        return kept

    span = {"task_type": "repaint", "repainting_start": start_s, "repainting_end": end_s}
    return theirs(model, audio, derive_seed("repaint", 0, 5), injected, prompt=f"{CAPTION} {sentences}", **span)


@SIZES
def test_repaint(models, theirs, size):
    take = recorded(models[size])
    (ours,) = redo(models[size], take, sections="s1", seed=5)
    expected = repainted(theirs, models[size], take.waveform, 2, 4, "This instrumental break features bass.")
    references.assert_agrees(ours.latents[50:100], expected[50:100])
    references.assert_agrees(ours.latents, expected)
    references.assert_differs(ours.latents[50:100], take.latents[50:100])


def test_extension_is_a_repaint_of_added_silence_and_of_the_old_ending(models, theirs):
    take, added = recorded(models["2b"]), Section("s3", 6, 8, "outro", BASS, prompt="slowing")
    (ours,) = redo(models["2b"], take, replace(LAYOUT, sections=(*LAYOUT.sections, added)), seed=5)
    padded = torch.nn.functional.pad(take.waveform, (0, 2 * 48000))
    sentences = "This outro features bass. This outro features bass; slowing."
    references.assert_agrees(ours.latents, repainted(theirs, models["2b"], padded, 4, 8, sentences))


@SIZES
def test_cover(models, theirs, size):
    take, seed = recorded(models[size]), derive_seed("noise", 0, 0, 5)
    (ours,) = redo(models[size], take, prompt="Cold techno.", seed=5)
    references.assert_agrees(
        ours.latents, theirs(models[size], take.waveform, seed, task_type="cover", prompt="Cold techno.")
    )


def test_a_weaker_cover_goes_over_to_text_to_music_as_upstream_does(models, theirs):
    """diffusers mixes two instructions instead, so the reference is its cover, and then its text to music."""
    model, seed, after = models["2b"], derive_seed("noise", 0, 0), []
    take = recorded(model)
    ours = render(model, take.codes, RenderSettings(steps=STEPS, strength=0.6))
    theirs(model, take.waveform, seed, lambda x, *_: after.append(x) or x, task_type="cover")
    from_silence = {"task_type": "text2music", "src_audio": None}
    expected = theirs(model, take.waveform, seed, lambda x, step, *_: after[1] if step == 1 else x, **from_silence)
    references.assert_agrees(ours.latents, expected)
    references.assert_differs(ours.latents, after[-1][0])


def test_extraction(models, theirs, monkeypatch):
    model = models["xl"]
    monkeypatch.setattr(model, "variant", "base")  # it has the tensors and the settings of sft
    monkeypatch.setattr(model, "defaults", replace(model.defaults, steps=STEPS))
    take = recorded(model)
    stems = stems_of(model, take)
    assert list(stems) == ["vocals", "bass", "remainder"]
    for name in ("vocals", "bass"):
        task = {"task_type": "extract", "track_name": name, "prompt": name, "lyrics": "", "vocal_language": "unknown"}
        latents = theirs(model, take.waveform, derive_seed("stem", 0, name), **task)
        references.assert_agrees(stems[name], references.vae(model).decode(latents.T[None]).sample[0])
    assert torch.allclose(sum(stems.values()), take.waveform, atol=1e-4 * float(stems["bass"].abs().max()))

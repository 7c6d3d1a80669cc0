"""MusicLayout's side: FOLDER PART. Everything goes through the calls that generation itself makes."""

import sys
from contextlib import nullcontext
from unittest.mock import patch

import torch
import workload
from clock import Clock
from workload import N_TAKES, PROMPT

from musiclayout.generation import ComposeSettings, Conditions, compose, redo, render
from musiclayout.generation.compose import OPEN, write_codes
from musiclayout.models.acestep import code_decoder
from musiclayout.models.acestep.encoders import FRAMES_PER_CODE, N_CODES
from musiclayout.models.interface import Branch, Text
from musiclayout.models.placement import GIB, Placement
from musiclayout.models.progress import no_progress

CAP_BYTES = 8 * GIB
clock = Clock()
job, layout = clock.job, workload.song(clock.job.seconds)


def load(memory_bytes=None, **options):
    return workload.load(clock.folder, job.size, placement=Placement(job.device, clock.dtype, memory_bytes), **options)


def random_codes(n_frames):
    return torch.randint(N_CODES, (n_frames, 1), generator=torch.Generator().manual_seed(0))


def skip_prefill(lm, ids, cache):
    """A step takes as long whatever the cache holds."""
    cache.length += ids.shape[1]
    return cache.keys.new_ones(len(ids), lm.config.block.hidden_size)


def time_steps(model, key, n_takes, prefills=False):
    """Writes a few codes in the middle of a song whose other codes are given."""
    given, count, started = random_codes(job.n_codes), clock.code_counter(key), clock.now()
    given[job.n_past : job.n_past + job.n_sampled] = OPEN

    def progress(stage, done, total):
        if done == 1 and prefills:
            clock.record(f"{key} prefill", clock.now() - started)
        if done:
            count()

    with nullcontext() if prefills else patch.object(code_decoder, "prefill", skip_prefill):
        write_codes(model, Conditions.of(PROMPT), layout, given, list(range(n_takes)), ComposeSettings(), progress)


def guided_logits(model):
    """For 16 given codes, and the mode in which the last step ran."""
    codes, logits = random_codes(16)[None].to(clock.device), []
    with model.code_decoder(layout, 1, guided=True) as decoder:
        decoder.prompt(Text(PROMPT))
        for frame in range(16):
            decoder.advance(codes[:, :frame])
            conditional, negative = decoder.logits(None).cpu()
            logits.append(negative.lerp(conditional, model.defaults.lm_guidance))
        return torch.cat(logits), decoder.step.mode


def lm():
    model = load()
    with clock.timing("ours lm load"):
        model.stages.network("lm")
    logits, mode = guided_logits(model)  # which also warms up
    torch.save(logits, clock.folder / "logits.pt")
    clock.record("ours mode", mode)
    time_steps(model, "ours step", 1, prefills=True)
    if "takes" in job.rows:
        clock.record("ours batch size", n_takes := min(model.takes_per_batch(layout, True), N_TAKES))
        time_steps(model, "ours batch step", n_takes)


def int8():
    model = load(lm_int8=True)
    logits, exact = guided_logits(model)[0], torch.load(clock.folder / "logits.pt")
    clock.record("int8 logit error", float((logits - exact).norm() / exact.norm()))
    clock.record("int8 distance", float((logits.softmax(1) - exact.softmax(1)).abs().sum(1).mean() / 2))
    time_steps(model, "ours int8 step", 1)


def counts():
    """How many steps and prefilled tokens a song takes does not depend on the LM's size, so a small one counts them."""
    model = workload.load(clock.folder, "small", placement=Placement("cpu"))
    read, totals = [], []
    model.stages.network("lm").register_forward_hook(lambda _, inputs, __: read.append(inputs[0].shape[:2].numel()))
    for n_takes in (1, 2):
        read.clear()
        compose(model, PROMPT, layout, takes=n_takes, progress=lambda stage, done, total: totals.append(total))
        clock.record(f"tokens for {n_takes}", sum(read))
    clock.record("sampled", totals[-1])
    given = random_codes(job.n_codes)
    given[job.n_past] = OPEN
    read.clear()
    write_codes(model, Conditions.of(PROMPT), layout, given, [0], ComposeSettings(), no_progress)
    clock.record("tokens to the middle", sum(read))


def dit():
    model = load()
    (window,) = model.excerpts(layout, [workload.redone_frames(model, layout)])
    del model.stages.network("dit").layers[job.n_dit_layers :]
    for stage in ("detokenizer", "text_encoder", "conditions", "dit"):
        for weight in model.stages.ready(stage, 0).parameters():
            weight.max()  # reads the file's pages, as an earlier song would have
    parts = [("window ", window.layout, len(window.frames))] * ("redo" in job.rows) + [("", layout, job.n_codes)]
    for name, part, n_codes in parts:
        clock.start()
        arguments = (workload.text_of(part), part, random_codes(n_codes), [Branch.CODES_LYRICS_CAPTION], None)
        with model.denoiser(*arguments) as denoiser:
            clock.stop(f"ours {name}conditions")
            noisy = torch.randn(denoiser.latent_shape, device=clock.device)
            clock.repeat_dit(f"ours {name}dit", lambda: denoiser(noisy, 0.5))  # noqa: B023


def vae():
    model, latents = load(), torch.randn(job.n_vae_frames, 64)
    model.decode(latents[:FRAMES_PER_CODE], layout, no_progress)
    clock.repeat("ours vae", lambda: model.decode(latents, layout, no_progress), job.n_vae_frames / 25)


def make_song(model, name):
    """Once to warm up, and once more under another prompt, so that no condition is remembered."""
    with clock.timing(f"ours first {name}"):
        render(model, *compose(model, f"slow {PROMPT}", layout))
    with clock.timing(f"ours {name} codes"):
        (codes,) = compose(model, PROMPT, layout)
    with clock.timing(f"ours {name} audio"):
        return render(model, codes)


def whole():
    model = load()
    take = make_song(model, "song")
    if "redo" in job.rows:
        redo(model, take, sections=workload.REDONE, seed=1)
        render(model, take.codes)  # which leaves the song's conditions remembered, and not the window's
        with clock.timing("ours redo"):
            redo(model, take, sections=workload.REDONE)
    if "takes" in job.rows:
        compose(model, PROMPT, workload.song(10), takes=N_TAKES)  # compiles for this many rows
        with clock.timing("ours takes"):
            compose(model, PROMPT, layout, takes=N_TAKES)


def capped():
    """The allocator refuses more than the cap. A GiB of that is left out of the plan, as on a real card."""
    if clock.on_gpu:
        total = torch.cuda.get_device_properties(clock.device).total_memory
        torch.cuda.set_per_process_memory_fraction(min(CAP_BYTES / total, 1.0))
    make_song(load(CAP_BYTES - GIB), "capped song")


if __name__ == "__main__":
    with torch.inference_mode():
        {part.__name__: part for part in (lm, int8, counts, dit, vae, whole, capped)}[sys.argv[2]]()

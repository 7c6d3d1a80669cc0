"""What each of the four branches is given, against diffusers' networks run on one unpadded branch at a time."""

import torch

from musiclayout.layout import Layout, Role, Section
from musiclayout.models.interface import Branch, Text

from . import references
from .references import assert_agrees, assert_differs

LAYOUT = Layout((Section("s0", 0, 6, "verse", (Role.parse("bass:low:med:med"),)),), 96, "A minor", "4/4")
TEXT = Text("Warm soul with a Rhodes piano, " * 5 + "and strings", "la la", "en")


def test_the_four_branches_and_the_mistakes_near_them(models, qwen_tokenizer_folder):
    model, codes, noisy = models["2b"], torch.randint(64000, (30, 1)), torch.randn(150, 64)
    with model.denoiser(TEXT, LAYOUT, codes, list(Branch), None) as denoiser:
        unconditional, with_codes, with_lyrics, full = denoiser(noisy, 0.5)

    pipeline = references.pipeline(model, qwen_tokenizer_folder)
    encoder, hints, ones = pipeline.condition_encoder, model.detokenize(codes), torch.ones(150, 64)
    silence = encoder.silence_latent

    def states(caption, task="cover", timbre=silence[:, :750]):
        metadata = {"bpm": 96, "keyscale": "A minor", "timesignature": "4", "audio_duration": 6}
        instruction = pipeline._get_task_instruction(task)
        encoded = pipeline.encode_prompt(caption, TEXT.lyrics, "cpu", "en", instruction=instruction, **metadata)
        return encoder(*encoded, timbre, torch.tensor([0]))[0]

    def velocity(states, *context):
        t = torch.tensor([0.5])
        return pipeline.transformer(noisy[None], t, t, states, torch.cat(context, -1)[None]).sample[0]

    conditions = states(TEXT.caption)
    null = encoder.null_condition_emb.expand_as(conditions)
    assert_agrees(full, velocity(conditions, hints, ones))
    assert_agrees(with_lyrics, velocity(states(""), hints, ones))
    assert_agrees(with_codes, velocity(null, hints, ones))
    assert_agrees(unconditional, velocity(null, silence[0, :150], ones))

    def assert_noticed(ours, mistaken):
        assert (ours - mistaken).abs().max() > 3e-4 * mistaken.abs().max()

    padded = torch.nn.functional.pad(states(""), (0, 0, 0, conditions.shape[1] - states("").shape[1]))
    assert_noticed(with_lyrics, velocity(padded, hints, ones))  # padding without a mask
    assert_differs(unconditional, velocity(null, 0 * ones, ones))  # zeros for "no codes"
    assert_noticed(full, velocity(states(TEXT.caption, timbre=torch.zeros(1, 750, 64)), hints, ones))
    assert_noticed(full, velocity(states(TEXT.caption, "text2music"), hints, ones))
    assert_differs(full, velocity(conditions, ones, hints))  # the mask before the source

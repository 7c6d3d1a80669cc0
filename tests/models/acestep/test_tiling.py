"""The VAE's tiles: within what a device can do, and smaller when its memory runs out."""

import pytest
import torch
from torch.nn import functional

from musiclayout.models.progress import no_progress


class OnMacOs14(torch.Tensor):
    """Its GPU refuses a convolution with a side of more than 65,536."""

    is_mps, is_cpu = True, False

    @classmethod
    def __torch_function__(cls, func, types, args=(), kwargs=None):
        result = super().__torch_function__(func, types, args, kwargs)
        if func in (functional.conv2d, functional.conv_transpose2d) and max(*args[0].shape, *result.shape) > 2**16:
            raise NotImplementedError("Output channels > 65536 not supported at the MPS device.")
        return result


@pytest.mark.parametrize(("stage", "shape"), [("vae_decoder", (1, 64, 150)), ("vae_encoder", (1, 2, 150 * 1920))])
def test_macos_14_gets_no_convolution_that_is_too_long_and_the_same_result(model, stage, shape):
    network, x = model.stages.network(stage), torch.randn(shape)
    torch.testing.assert_close(network(x.as_subclass(OnMacOs14)).as_subclass(torch.Tensor), network(x))


def fail_above(network, n_frames, error):
    """Returns the lengths that were tried."""
    tried = []

    def check(_, inputs):
        tried.append(inputs[0].shape[-1] // (1920 if inputs[0].shape[1] == 2 else 1))
        if tried[-1] > n_frames:
            raise error

    network.register_forward_pre_hook(check)
    return tried


@pytest.mark.parametrize(
    "error", [torch.OutOfMemoryError("CUDA out of memory."), RuntimeError("MPS backend out of memory"), MemoryError()]
)
def test_out_of_memory_is_tried_again_in_smaller_tiles(model, layout, error):
    latents, reports = torch.randn(150, 64), []
    waveform = model.decode(latents, layout, no_progress)
    encoded = model.encode_latents(waveform)
    tried = fail_above(model.stages.network("vae_decoder"), 60, error)
    fail_above(model.stages.network("vae_encoder"), 60, error)
    torch.testing.assert_close(model.decode(latents, layout, lambda *report: reports.append(report)), waveform)
    torch.testing.assert_close(model.encode_latents(waveform), encoded)
    assert sum(n > 60 for n in tried) == 2  # a size that failed is not tried again
    assert reports[-1][1] == reports[-1][2]


def test_retrying_ends_and_hides_no_other_error(model, layout):
    tried = fail_above(model.stages.network("vae_decoder"), 0, torch.OutOfMemoryError("CUDA out of memory."))
    with pytest.raises(torch.OutOfMemoryError):
        model.decode(torch.randn(150, 64), layout, no_progress)
    assert 2 < len(tried) < 9
    tried = fail_above(model.stages.network("vae_encoder"), 0, RuntimeError("an illegal memory access"))
    with pytest.raises(RuntimeError, match="illegal"):
        model.encode_latents(torch.randn(2, 150 * 1920))
    assert len(tried) == 1

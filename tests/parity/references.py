"""diffusers' and transformers' networks, strictly loaded with the tensors of the small random checkpoints."""

import diffusers
import torch
import transformers

from ..random_checkpoints import random_tensors

ATTENTION_NAMES = {
    "q_proj": "to_q",
    "k_proj": "to_k",
    "v_proj": "to_v",
    "o_proj": "to_out.0",
    "q_norm": "norm_q",
    "k_norm": "norm_k",
    "proj_in.1": "proj_in_conv",
    "proj_out.1": "proj_out_conv",
}


def assert_agrees(ours, theirs):
    """The largest error is within 1e-4 of the largest value."""
    assert ours.shape == theirs.shape
    assert (ours - theirs).abs().max() <= 1e-4 * theirs.abs().max() > 0


def assert_differs(ours, theirs):
    assert (ours - theirs).abs().max() > 1e-2 * theirs.abs().max()


def _sizes(block):
    return {
        "hidden_size": block.hidden_size,
        "intermediate_size": block.intermediate_size,
        "num_attention_heads": block.n_heads,
        "num_key_value_heads": block.n_kv_heads,
        "head_dim": block.head_dim,
    }


def _filled(network, model, prefix, **more):
    tensors = {}
    for name, tensor in random_tensors(model.stages.architecture, "DiT").items():
        if name.startswith(prefix):
            for upstream, renamed in ATTENTION_NAMES.items():
                name = name.replace(upstream, renamed)
            tensors[name.removeprefix(prefix)] = tensor
    network.load_state_dict(tensors | more)
    return network.eval()


def dit(model):
    config = model.stages.architecture.dit
    network = diffusers.AceStepTransformer1DModel(
        **_sizes(config.block),
        num_hidden_layers=config.n_layers,
        encoder_hidden_size=config.condition_size,
        is_turbo=model.variant == "turbo",
    )
    return _filled(network, model, "decoder.")


def condition_encoder(model):
    config = model.stages.architecture.encoders
    network = diffusers.AceStepConditionEncoder(
        **_sizes(config.block),
        text_hidden_dim=config.text_size,
        num_lyric_encoder_hidden_layers=config.n_lyric_layers,
        num_timbre_encoder_hidden_layers=config.n_timbre_layers,
    )
    null = random_tensors(model.stages.architecture, "DiT")["null_condition_emb"]
    return _filled(
        network, model, "encoder.", null_condition_emb=null, silence_latent=model.silence.frames(15000)[None]
    )


def prepend_timbre_token(encoder):
    """What upstream's XL does and diffusers leaves out: the learned token goes before the embedded frames."""
    timbre = encoder.timbre_encoder
    timbre.embed_tokens.register_forward_hook(lambda _, __, frames: torch.cat([timbre.special_token, frames], 1))
    return encoder


def audio_tokenizer(model):
    block = model.stages.architecture.encoders.block
    return _filled(diffusers.AceStepAudioTokenizer(**_sizes(block), fsq_dim=block.hidden_size), model, "tokenizer.")


def detokenizer(model):
    block = model.stages.architecture.encoders.block
    return _filled(diffusers.AceStepAudioTokenDetokenizer(**_sizes(block)), model, "detokenizer.")


def vae(model):
    width = model.stages.architecture.vae_width
    network = diffusers.AutoencoderOobleck(
        encoder_hidden_size=128,
        decoder_channels=width,
        downsampling_ratios=[2, 4, 4, 6, 10],
        sampling_rate=48000,
    )
    # diffusers has one number for the encoder's width and its output, which are both 128 only at true size.
    network.encoder = type(network.encoder)(width, 2, [2, 4, 4, 6, 10], [1, 2, 4, 8, 16])
    network.encoder.conv2 = torch.nn.utils.weight_norm(torch.nn.Conv1d(16 * width, 128, 3, padding=1))
    network.load_state_dict(random_tensors(model.stages.architecture, "VAE"))
    return network.eval()


def qwen(model, kind):
    architecture = model.stages.architecture
    config = architecture.lm if kind == "LM" else architecture.text_encoder
    sizes = {"num_hidden_layers": config.n_layers, "vocab_size": config.vocab_size, **_sizes(config.block)}
    network = transformers.Qwen3Model(transformers.Qwen3Config(**sizes, rope_theta=1e6))
    network.load_state_dict(random_tensors(architecture, kind))
    return network.eval()


def original_text_tokenizer(folder):
    """Qwen3-Embedding's tokenizer: the one that ComfyUI ships, but appending an end-of-text."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    return lambda texts, **options: tokenizer([text + "<|endoftext|>" for text in texts], **options)


def pipeline(model, tokenizer_folder):
    encoder = condition_encoder(model)
    built = diffusers.AceStepPipeline(
        vae=vae(model),
        text_encoder=qwen(model, "text encoder"),
        tokenizer=transformers.AutoTokenizer.from_pretrained(tokenizer_folder),
        transformer=dit(model),
        condition_encoder=prepend_timbre_token(encoder) if model.name.startswith("ace-step-1.5-xl") else encoder,
        scheduler=diffusers.FlowMatchEulerDiscreteScheduler(num_train_timesteps=1, shift=1.0),
        audio_tokenizer=audio_tokenizer(model),
        audio_token_detokenizer=detokenizer(model),
    )
    built.tokenizer = original_text_tokenizer(tokenizer_folder)
    built.set_progress_bar_config(disable=True)
    return built

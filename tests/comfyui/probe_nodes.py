"""Nodes that the tests install beside the pack, to see what reaches ComfyUI's own ACE-Step code."""

import json

import torch
from comfy.text_encoders.ace15 import ACE15Tokenizer


class TokenizerOnlyClip:
    """ComfyUI's real tokenizer and prompts. In place of encoding them, it passes their text on."""

    INPUT_TYPES = classmethod(lambda cls: {"required": {}})
    RETURN_TYPES, FUNCTION = ("CLIP",), "load"

    def load(self):
        self.tokenizer = ACE15Tokenizer()
        return (self,)

    def tokenize(self, text, **fields):
        return self.tokenizer.tokenize_with_weights(text, **fields)

    def encode_from_tokens_scheduled(self, tokens):
        assert not tokens["lm_metadata"]["generate_audio_codes"]
        decode = self.tokenizer.qwen3_06b.tokenizer.decode
        caption, lyrics = (decode([pair[0] for pair in tokens[name][0]]) for name in ("qwen3_06b", "lyrics"))
        return [[torch.zeros(1), {"conditioning_lyrics": None, "caption": caption, "lyrics": lyrics}]]


class ReportConditioning:
    INPUT_TYPES = classmethod(lambda cls: {"required": {"conditioning": ("CONDITIONING",), "latent": ("LATENT",)}})
    RETURN_TYPES, FUNCTION, OUTPUT_NODE = (), "report", True

    def report(self, conditioning, latent):
        return {"ui": {"text": [json.dumps(conditioning[0][1] | {"latent": latent["samples"].shape})]}}


NODE_CLASS_MAPPINGS = {node.__name__: node for node in (TokenizerOnlyClip, ReportConditioning)}

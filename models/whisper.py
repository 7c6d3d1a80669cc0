"""Whisper, through transformers: the words in a recording, and when each comes."""

from collections.abc import Iterator, Sequence
from inspect import signature
from itertools import islice, pairwise, product
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import hf_hub_download, snapshot_download
from torch import Tensor
from torch.nn import functional

from ..audio.analysis.lyrics import Fragment, words_of
from ..audio.recording import LISTENING_RATE
from ..errors import MusicLayoutError
from ..layout.errors import shown
from .placement import best_device
from .progress import Progress, no_progress

DEFAULT_WHISPER = "openai/whisper-large-v3-turbo"
UNKNOWN_LANGUAGE = "unknown"
_FILES = ["*.json", "merges.txt", "model.safetensors", "model-*.safetensors"]  # never code, and never a pickle
_WINDOW_S, _SHORTEST_WINDOW_S, _SHORTEST_HOP_S, _LAST_WORD_S = 24, 0.9, 3, 0.8
_FRAME_S, _SMOOTHED_FRAMES = 0.02, 7
_FEWEST_FRAGMENTS = 4  # to music alone Whisper says such things as "Thank you"
_LAG_S = 0.2  # the decoder listens to the middle of a token, and not to its start
_MOST_TOKENS_PER_S = 12  # beyond any singer, so this ends only the loops into which music can send Whisper


class Whisper:
    """`name` is a folder, or a model on the Hugging Face Hub, which is downloaded once.

    `language` is a code such as "en". If it is unknown, a take's own is used, or else each passage's is detected.
    """

    def __init__(
        self,
        name: str | Path = DEFAULT_WHISPER,
        language: str = UNKNOWN_LANGUAGE,
        device: torch.device | str | None = None,
    ) -> None:
        try:
            from transformers import WhisperForConditionalGeneration, WhisperProcessor
        except ImportError as error:
            raise MusicLayoutError("Hearing words needs transformers: pip install transformers") from error
        try:
            folder = _folder(name)
            self._processor: Any = WhisperProcessor.from_pretrained(folder)
            network: Any = WhisperForConditionalGeneration
            self.network, loading = network.from_pretrained(
                folder, attn_implementation="eager", output_loading_info=True
            )
            if loading["missing_keys"]:  # transformers would fill them with random numbers
                raise ValueError(f"it lacks the tensor {min(loading['missing_keys'])}")
        except Exception as error:  # neither the hub's errors nor transformers' have a common base
            cause = str(error).strip().partition("\n")[0]
            raise MusicLayoutError(f"Cannot load {name} as Whisper: {cause}") from error
        config = self.network.generation_config
        self._languages: dict[str, int] = getattr(config, "lang_to_id", None) or {}
        self.device = best_device() if device is None else torch.device(device)
        self.language = language.strip().lower() or UNKNOWN_LANGUAGE
        if self.language != UNKNOWN_LANGUAGE and self._languages and f"<|{self.language}|>" not in self._languages:
            raise MusicLayoutError(f"Whisper knows no language {shown(language)}. Accepted: a code such as en or zh.")

    @torch.no_grad()
    def transcribe(
        self, samples: Tensor, lyrics: str, language: str = UNKNOWN_LANGUAGE, progress: Progress = no_progress
    ) -> list[Fragment]:
        """What is heard in [1, samples] at LISTENING_RATE. Of the `lyrics`, Whisper is told only the script."""
        language = language if self.language == UNKNOWN_LANGUAGE else self.language
        duration_s, start_s, fragments = samples.shape[1] / LISTENING_RATE, 0.0, []
        try:
            self.move_to_device()
            while start_s < duration_s - _SHORTEST_WINDOW_S:
                progress("hearing words", int(start_s), round(duration_s))
                window = samples[0, round(start_s * LISTENING_RATE) :][: _WINDOW_S * LISTENING_RATE]
                heard = list(self._hear(window, language, lyrics)) if window.any() else []
                hop_s = _hop_s(heard, len(window) / LISTENING_RATE)
                fragments += [Fragment(text, start_s + time_s) for text, time_s in heard if time_s < hop_s]
                start_s += hop_s
        finally:
            self.network.cpu()  # the music's networks need the room between takes
        progress("hearing words", round(duration_s), round(duration_s))
        return fragments

    def move_to_device(self) -> None:
        try:
            self.network.to(self.device, torch.float16 if self.device.type == "cuda" else torch.float32)
        except torch.OutOfMemoryError:
            self.network.to("cpu", torch.float32)

    def _hear(self, window: Tensor, language: str, lyrics: str) -> Iterator[Fragment]:
        network = self.network
        features = self._processor.feature_extractor(
            (window / window.abs().max()).numpy(), sampling_rate=LISTENING_RATE, return_tensors="pt"
        ).input_features
        encoded = network.model.encoder(features.to(network.device, network.dtype)).last_hidden_state
        duration_s = len(window) / LISTENING_RATE
        steps = self._decode(encoded, self._prompt(encoded, language, lyrics))
        tokens, attention = [], []
        for token, row in islice(steps, round(_MOST_TOKENS_PER_S * duration_s)):
            tokens.append(token)
            attention.append(row[: _SMOOTHED_FRAMES + int(duration_s / _FRAME_S)])
        frames, first = _attended_frames(torch.stack(attention)) if tokens else [], 0
        for last in range(len(tokens)):
            text = self._processor.tokenizer.decode(tokens[first : last + 1], clean_up_tokenization_spaces=False)
            if not text.endswith("\ufffd"):  # a token may end inside a character
                yield Fragment(text, max(0, frames[first] * _FRAME_S - _LAG_S))
                first = last + 1

    def _prompt(self, encoded: Tensor, language: str, lyrics: str) -> list[int]:
        tokenizer, start = self._processor.tokenizer, self.network.config.decoder_start_token_id
        task, untimed, earlier = tokenizer.convert_tokens_to_ids(
            ["<|transcribe|>", "<|notimestamps|>", "<|startofprev|>"]
        )
        if not self._languages:
            return [start, untimed]
        spoken = self._languages.get(f"<|{language}|>")
        if spoken is None:
            hidden = self.network.model.decoder(
                torch.tensor([[start]]).to(encoded.device), encoder_hidden_states=encoded
            )[0]
            logits = self.network.proj_out(hidden[0, -1]).cpu()
            spoken = max(self._languages.values(), key=logits.__getitem__)
        prompt = [start, spoken, task, untimed]
        if spoken == self._languages.get("<|zh|>"):
            return [earlier, *tokenizer.encode(_chinese_example(lyrics), add_special_tokens=False), *prompt]
        return prompt

    def _decode(self, encoded: Tensor, prompt: list[int]) -> Iterator[tuple[int, Tensor]]:
        """Each likeliest token, and where the decoder listened for it.

        transformers' `generate` would time them too, but keeps the encoder's attention for that: 3 GB for large models.
        """
        network, end = self.network, self._processor.tokenizer.eos_token_id
        config, tokens, cache = network.generation_config, prompt, None
        n_layers, n_heads = network.config.decoder_layers, network.config.decoder_attention_heads
        heads = getattr(config, "alignment_heads", None) or list(
            product(range(n_layers // 2, n_layers), range(n_heads))
        )
        cache_name = "cache" if "cache" in signature(network.model.decoder.forward).parameters else "past_key_values"
        while True:
            output = network.model.decoder(
                torch.tensor([tokens], device=encoded.device),
                encoder_hidden_states=encoded,
                use_cache=True,
                output_attentions=True,
                **{cache_name: cache},
            )
            logits = network.proj_out(output.last_hidden_state[0, -1])
            logits[config.suppress_tokens or []] = -torch.inf
            token = int(logits[: end + 1].argmax())
            if token == end:
                return
            yield (
                token,
                torch.stack([output.cross_attentions[n][0, head, -1] for n, head in heads]).float().mean(0).cpu(),
            )
            tokens, cache = [token], output[cache_name]


def _hop_s(heard: Sequence[Fragment], window_s: float) -> float:
    """How much of a window to trust. The next starts in its longest late pause, since Whisper often stops at one."""
    times_s = [each.time_s for each in heard if words_of(each.text)]
    is_last = window_s < _WINDOW_S
    if len(times_s) < _FEWEST_FRAGMENTS:
        return window_s if is_last else window_s / 2
    pauses = [pause for pause in pairwise([*times_s, window_s]) if pause[1] > window_s / 2]
    start_s, end_s = pauses[-1] if is_last else max(pauses, key=lambda pause: pause[1] - pause[0])
    return max(start_s + min(_LAST_WORD_S, (end_s - start_s) / 2), _SHORTEST_HOP_S)


def _chinese_example(lyrics: str) -> str:
    """Whisper writes simplified or traditional characters as it pleases, unless it has a sentence to go on from."""
    n_simplified, n_traditional = (len(lyrics.encode(codec, "ignore")) for codec in ("gb2312", "big5"))
    return "以下是普通话的句子。" if n_simplified >= n_traditional else "以下是普通話的句子。"


def _attended_frames(attention: Tensor) -> list[int]:
    """For each row of [tokens, frames], its frame on the strongest path that never goes back in time."""
    scores = functional.avg_pool1d(attention, _SMOOTHED_FRAMES, 1, _SMOOTHED_FRAMES // 2).add(1e-4).log()
    for row in range(1, len(scores)):
        scores[row] += scores[row - 1].cummax(0).values
    frames = [scores.shape[1]]
    for row in reversed(range(len(scores))):
        frames.append(int(scores[row, : frames[-1] + 1].argmax()))
    return frames[:0:-1]


def _folder(name: str | Path) -> Path:
    from transformers import AutoConfig

    is_local = isinstance(name, Path) or Path(name).is_dir()
    folder = Path(name) if is_local else Path(hf_hub_download(str(name), "config.json")).parent
    if not (folder / "config.json").is_file():
        raise ValueError("it has no config.json")
    # Asked before the weights are fetched, so that a wrong name costs no download.
    if (kind := AutoConfig.from_pretrained(folder, trust_remote_code=False).model_type) != "whisper":
        raise ValueError(f"it is a model of type {kind}")
    return folder if is_local else Path(snapshot_download(str(name), allow_patterns=_FILES))

"""The errors that a user can put right."""

_TORCH_OUT_OF_MEMORY = ("out of memory", "can't allocate memory", "not enough memory")  # a GPU, Unix, Windows


class MusicLayoutError(ValueError):
    """A mistake in the input or the set-up. The message names the cause and is shown as it stands."""


class WriteError(MusicLayoutError):
    """The system refused a write, as on a full disk. No input is at fault, so work on many files stops."""


def is_out_of_memory(error: BaseException) -> bool:
    """torch has a type for it on CUDA alone."""
    return isinstance(error, MemoryError) or any(words in str(error) for words in _TORCH_OUT_OF_MEMORY)

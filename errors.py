"""The error that a user can put right."""


class MusicLayoutError(ValueError):
    """A mistake in the input or the set-up. The message names the cause and is shown as it stands."""

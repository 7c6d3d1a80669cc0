"""Hearing what is in a recording."""

from .hearing import Hearing, hear

analyse = hear  # its name in the manual of 0.1

__all__ = ["Hearing", "analyse", "hear"]

"""Hearing what is in a recording."""

from .features import analyse
from .hearing import Hearing, hear

__all__ = ["Hearing", "analyse", "hear"]

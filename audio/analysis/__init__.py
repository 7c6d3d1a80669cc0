"""Hearing what is in a recording."""

from .features import analyse

__all__ = ["analyse"]

"""The networks, and the families of models built from them. Importing this brings in no torch."""

from .registry import MODEL_NAMES, family_of, load_model

__all__ = ["MODEL_NAMES", "family_of", "load_model"]

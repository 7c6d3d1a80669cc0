"""Corpus, datasets and training recipes."""

"""Tuning ACE-Step: its LM by MusicLayout's recipe, and its DiT by FullDiT's."""

"""Datasets: a folder of music as prompts, layouts, codes and latents."""

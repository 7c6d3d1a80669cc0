"""The Python API: plan, compose, render."""

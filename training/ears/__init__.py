"""The recipe of the networks that hear beats, sections and instruments. docs/ears.md is their model card."""

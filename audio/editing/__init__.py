"""Changing recordings."""

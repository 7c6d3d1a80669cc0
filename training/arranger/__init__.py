"""A procedural arranger that writes the training corpus. It is never called at generation time."""

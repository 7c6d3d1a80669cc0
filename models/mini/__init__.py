"""The built-in model: both papers at a small scale, with a latent that encodes a score."""

"""Audio files and measurements."""

"""The experiments on quality that the manual reports. Each module has a `run` that gives tables."""

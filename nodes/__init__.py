"""ComfyUI nodes: thin adapters over the Python API."""

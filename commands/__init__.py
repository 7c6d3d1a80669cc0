"""What the commands of `cli.py` do. Each module is imported only when one of its commands is run."""

"""`python -m musiclayout`, which is also how `accelerate launch` starts it."""

from .cli import main

if __name__ == "__main__":
    raise SystemExit(main())

"""Reading prompts and lyrics."""

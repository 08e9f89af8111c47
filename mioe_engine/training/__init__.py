"""Training loop, checkpoints and saved weights."""

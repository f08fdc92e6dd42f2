"""Stage 1: what the model is shown."""

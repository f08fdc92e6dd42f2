"""From a model's reply to changed files."""

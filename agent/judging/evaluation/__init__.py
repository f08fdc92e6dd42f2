"""Evaluators: a tree and a split in, metrics and cases out."""

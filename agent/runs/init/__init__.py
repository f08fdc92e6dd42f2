"""A first goal file, from what a folder holds and what its evaluator does."""

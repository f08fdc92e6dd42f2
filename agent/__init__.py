"""A harness that improves code against a metric with an LLM, and keeps proof of every step."""

"""The gate, measured on synthetic evaluators whose truth is known."""

"""Whether a gain is real."""

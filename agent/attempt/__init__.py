"""Stages 2 to 5: from a reply to a verdict and its commits."""

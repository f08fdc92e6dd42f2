"""Confined jobs."""

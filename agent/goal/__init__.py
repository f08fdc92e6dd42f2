"""The goal file."""

"""Runs in the user's interpreter: Python 3.9 or later, the standard library, and nothing of `agent`."""

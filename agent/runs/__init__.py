"""A whole run: starting, resuming, replaying, previewing and applying it."""

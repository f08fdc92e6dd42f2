"""Folders made for other tools. Each file's `read(folder)` gives None for a folder of another kind."""

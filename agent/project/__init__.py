"""The user's project: its frozen files, who may see and change them, and the run's branch."""

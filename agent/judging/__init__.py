"""The judge's side: held-out data, the scorer's run, the clock and the user's tests."""

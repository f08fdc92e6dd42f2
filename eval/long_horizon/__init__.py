"""The `long_horizon` track: from a delayed comment to the step that caused it."""

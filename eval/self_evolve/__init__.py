"""The `self_evolve` track: from feedback on a scene to preference and agent-state updates."""

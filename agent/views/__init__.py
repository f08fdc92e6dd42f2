"""Everything that people read, drawn from events alone."""

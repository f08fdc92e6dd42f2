"""One track's measurements, and what the track has learned."""

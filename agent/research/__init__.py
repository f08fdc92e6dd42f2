"""The parts of a run that the loop's stages use."""

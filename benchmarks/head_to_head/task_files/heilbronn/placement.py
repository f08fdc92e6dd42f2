import math


def points():
    """A regular polygon."""
    return [(math.cos(math.tau * k / 24), math.sin(math.tau * k / 24)) for k in range(24)]

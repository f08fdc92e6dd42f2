import math


def points():
    """A regular polygon."""
    return [(math.cos(math.tau * k / 13), math.sin(math.tau * k / 13)) for k in range(13)]

"""Evaluator forms. Each file here has `create(setup)` and, but for the plain `command`, `fits(track)`."""

import importlib
import pkgutil

from ..base import Evaluator, Setup
from . import command


def open_evaluator(setup: Setup) -> Evaluator:
    """The form that fits the track. A shell line is what is left when none does."""
    forms = (importlib.import_module(f"{__name__}.{found.name}") for found in pkgutil.iter_modules(__path__))
    form = next((form for form in forms if form is not command and form.fits(setup.track)), command)
    evaluator: Evaluator = form.create(setup)
    return evaluator

"""The bundled study: synthetic data, scorers, reference methods and ceilings."""

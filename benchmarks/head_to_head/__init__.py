"""This harness against OpenEvolve and GEPA: one model, one evaluator, one meter."""

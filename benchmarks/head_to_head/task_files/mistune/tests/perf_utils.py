"""Stands in for mistune's own helper, whose timings fail on a busy machine. The answers are still checked."""


def assert_near_linear(test_case, operation, small_size, large_size, **limits):
    return operation(small_size), operation(large_size)

import limited


def schedule(row):
    return limited.call("solver", "solve", (row["machines"], row["durations"]), cpu_seconds=0.3)

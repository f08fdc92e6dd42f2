def solve(machines, durations):
    """Places every job's first operation, then every job's second, and so on."""
    starts = [[] for _ in machines]
    job_free = [0] * len(machines)
    machine_free = [0] * len(machines[0])
    for step in range(len(machines[0])):
        for job, route in enumerate(machines):
            start = max(job_free[job], machine_free[route[step]])
            starts[job].append(start)
            job_free[job] = machine_free[route[step]] = start + durations[job][step]
    return starts

from collections import defaultdict
from itertools import pairwise


def score(row, starts):
    try:
        length = makespan(row["machines"], row["durations"], starts)
    except (TypeError, ValueError) as error:
        return {"quality": 0.0, "detail": f"invalid schedule: {error}"}
    size = f"{len(starts)} jobs on {len(starts[0])} machines"
    detail = f"{size}: makespan {length}, best known {row['best_known']}"
    return {"quality": row["best_known"] / length, "detail": detail}


def makespan(machines, durations, starts):
    if starts is None:
        raise ValueError("the solver failed or was late")
    by_job, by_machine = [], defaultdict(list)
    for job in zip(machines, durations, starts, strict=True):
        by_job.append([])
        for machine, duration, start in zip(*job, strict=True):
            if type(start) is not int or start < 0:
                raise ValueError("a start time is not a whole number of 0 or more")
            by_job[-1].append((start, start + duration))
            by_machine[machine].append((start, start + duration))
    for spans in [*by_job, *map(sorted, by_machine.values())]:
        if any(later[0] < earlier[1] for earlier, later in pairwise(spans)):
            raise ValueError("two operations of one job or machine overlap, or are out of order")
    return max(spans[-1][1] for spans in by_job)

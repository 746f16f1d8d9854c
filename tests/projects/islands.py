def solve(land, steps, prepare):
    run, width = prepare(land), land.shape[1]
    before, labels = None, run([(width, 1)])
    while (labels != before).any():
        before, labels = labels, run([(width, 0)] * 6)
    return labels

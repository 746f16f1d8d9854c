def solve(keys, steps, prepare):
    """Each pass merges neighbouring runs, of twice the length of the pass before."""
    return prepare(keys)([(1 << n, 0) for n in range((keys.size - 1).bit_length())])

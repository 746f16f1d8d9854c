def solve(board, steps, prepare):
    return prepare(board)([board.shape] * steps)

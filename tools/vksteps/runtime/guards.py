"""Rewrite SPIR-V so that lavapipe survives GPU-assisted validation, which it fails in two ways.

Before each access the layer puts a check, which reads an address from a buffer and follows it.
Lavapipe runs several invocations as one, and after the last of them has left a loop it still runs
the rest of that round, with none active. It then reads 0 for the address, and follows that.

The layer also lets an access out of bounds go ahead, and outside any `if` or loop so does lavapipe.

Inside an `if` it tests the bounds, and it skips one in which no invocation is active. So each
access goes into an `if` that is always taken, which on another driver only costs a little time.
"""

from array import array
from collections.abc import Iterator
from itertools import count, pairwise

from vksteps.runtime.instructions import (
    ATOMICS,
    IMAGE_READS,
    IN_BUFFERS,
    Instruction,
    Op,
    find_type,
    read_instructions,
    write_instructions,
)

BRANCHING = (Op.SELECTION_MERGE, Op.BRANCH, Op.BRANCH_IF)
# Variables, parameters, access chains and casts, and all that can pass a pointer on.
POINTER_MAKERS = {55, 57, 59, 61, 65, 66, 67, 70, 81, 83, 120, 124, 169, 245}
# Loads, atomics and a matrix's load give a result, and then name a pointer. Stores name it first.
STORES = {Op.STORE, Op.ATOMIC_STORE, Op.MATRIX_STORE}
LOADS = {Op.LOAD, Op.MATRIX_LOAD, *ATOMICS} - STORES
DONT_FLATTEN = 2


def guard_accesses(code: bytes) -> bytes:
    """Raises LookupError or ValueError for much that is no SPIR-V."""
    old, ids = read_instructions(code), count(array("I", code)[3])
    first = [each[0] for each in old].index(Op.FUNCTION)
    declarations = old[:first]
    kinds = {each[1] for each in old if each[0] == Op.TYPE_POINTER and each[2] in IN_BUFFERS}
    pointers = {each[2] for each in old if each[0] in POINTER_MAKERS and each[1] in kinds}
    combined = {each[2] for each in old if each[0] == Op.SAMPLED_IMAGE}  # cannot leave their block

    def is_access(each: Instruction) -> bool:
        if each[0] in LOADS or each[0] in STORES:
            return each[3 if each[0] in LOADS else 1] in pointers
        return each[0] == Op.IMAGE_WRITE or (each[0] in IMAGE_READS and each[3] not in combined)

    uint = find_type(declarations, ids, Op.TYPE_INT, 32, 0)
    boolean = find_type(declarations, ids, Op.TYPE_BOOL)
    one, limit = next(ids), next(ids)
    declarations += [[Op.CONSTANT, uint, one, 1], [Op.CONSTANT, uint, limit, 4]]

    def compute_truth(block: int, after: int, truth: int) -> list[Instruction]:
        """n = 1; do n = n * n + 1; while (n < 4); truth = n != 4. Lavapipe cannot foresee that."""
        loop, n, square, following, more = (next(ids) for _ in range(5))
        return [
            [Op.BRANCH, loop],
            [Op.LABEL, loop],
            [Op.PHI, uint, n, one, block, following, loop],
            [Op.I_MUL, uint, square, n, n],
            [Op.I_ADD, uint, following, square, one],
            [Op.U_LESS_THAN, boolean, more, following, limit],
            [Op.LOOP_MERGE, after, loop, 0],
            [Op.BRANCH_IF, more, loop, after],
            [Op.LABEL, after],
            [Op.I_NOT_EQUAL, boolean, truth, following, limit],
        ]

    def guard(access: Instruction, block: int, after: int, truth: int) -> Iterator[Instruction]:
        inside = next(ids)
        yield from ([Op.SELECTION_MERGE, after, DONT_FLATTEN], [Op.BRANCH_IF, truth, inside, after])
        yield [Op.LABEL, inside]
        if access[0] in STORES or access[0] == Op.IMAGE_WRITE:
            yield from (access, [Op.BRANCH, after], [Op.LABEL, after])
        else:
            opcode, kind, result, *operands = access
            declarations.append([Op.UNDEF, kind, nothing := next(ids)])
            yield [opcode, kind, value := next(ids), *operands]
            yield from ([Op.BRANCH, after], [Op.LABEL, after])
            yield [Op.PHI, kind, result, value, inside, nothing, block]

    shape = [each for each in old if each[0] in (Op.LABEL, Op.LOOP_MERGE)]
    heads = {a[1] for a, b in pairwise(shape) if b[0] == Op.LOOP_MERGE}  # must stay in one piece
    ends: dict[int, int] = {}  # each old block, and the last of the new ones that it is cut into
    new: list[Instruction] = []
    label = truth = 0
    for each in old[first:]:
        if each[0] == Op.FUNCTION:
            truth = 0
        elif each[0] == Op.LABEL:
            label = ends[each[1]] = each[1]
        elif not truth and (is_access(each) or each[0] in BRANCHING):  # in the first block
            new += compute_truth(label, after := next(ids), truth := next(ids))
            ends[label] = after
        if is_access(each) and label not in heads:
            new += guard(each, ends[label], after := next(ids), truth)
            ends[label] = after
        else:
            new.append(each)
    for each in old:
        if each[0] == Op.PHI:
            each[4::2] = [ends[parent] for parent in each[4::2]]
    return write_instructions(code, declarations + new, next(ids))

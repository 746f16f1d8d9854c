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

Instruction = list[int]  # the opcode, and then its operands

HEADER = 5  # words; the fourth is one more than the largest id
UNDEF, TYPE_BOOL, TYPE_INT, TYPE_POINTER, CONSTANT = 1, 20, 21, 32, 43
FUNCTION, SAMPLED_IMAGE, I_ADD, I_MUL, I_NOT_EQUAL, U_LESS_THAN = 54, 86, 128, 132, 171, 176
PHI, LOOP_MERGE, SELECTION_MERGE, LABEL, BRANCH, BRANCH_IF = 245, 246, 247, 248, 249, 250
BRANCHING = (SELECTION_MERGE, BRANCH, BRANCH_IF)
IN_BUFFERS = (2, 12, 5349)  # the storage classes Uniform, StorageBuffer, PhysicalStorageBuffer
# Variables, parameters, access chains and casts, and all that can pass a pointer on.
POINTER_MAKERS = {55, 57, 59, 61, 65, 66, 67, 70, 81, 83, 120, 124, 169, 245}
# Loads, atomics and a matrix's load give a result, and then name a pointer. Stores name it first.
LOADS, STORES = {61, 227, *range(229, 243), 4457, 6035}, {62, 228, 4458}
IMAGE_LOADS, IMAGE_STORE = range(87, 99), 99
DONT_FLATTEN = 2


def read_instructions(code: bytes) -> list[Instruction]:
    words, at, instructions = array("I", code), HEADER, []
    while at < len(words):
        length = max(words[at] >> 16, 1)
        instructions.append([words[at] & 0xFFFF, *words[at + 1 : at + length]])
        at += length
    return instructions


def write_instructions(code: bytes, instructions: list[Instruction], bound: int) -> bytes:
    """A module with the header of `code`, whose ids are all below `bound`."""
    words = array("I", code[: 4 * HEADER])
    words[3] = bound
    for opcode, *operands in instructions:
        words.extend([(len(operands) + 1) << 16 | opcode, *operands])
    return words.tobytes()


def guard_accesses(code: bytes) -> bytes:
    """Raises LookupError or ValueError for much that is no SPIR-V."""
    old, ids = read_instructions(code), count(array("I", code)[3])
    first = [each[0] for each in old].index(FUNCTION)
    declarations = old[:first]
    kinds = {each[1] for each in old if each[0] == TYPE_POINTER and each[2] in IN_BUFFERS}
    pointers = {each[2] for each in old if each[0] in POINTER_MAKERS and each[1] in kinds}
    combined = {each[2] for each in old if each[0] == SAMPLED_IMAGE}  # cannot leave their block

    def is_access(each: Instruction) -> bool:
        if each[0] in LOADS or each[0] in STORES:
            return each[3 if each[0] in LOADS else 1] in pointers
        return each[0] == IMAGE_STORE or (each[0] in IMAGE_LOADS and each[3] not in combined)

    def find_type(*wanted: int) -> int:
        found = next((e[1] for e in declarations if (e[0], *e[2:]) == wanted), None)
        if found is None:
            declarations.append([wanted[0], found := next(ids), *wanted[1:]])
        return found

    uint, boolean = find_type(TYPE_INT, 32, 0), find_type(TYPE_BOOL)
    one, limit = next(ids), next(ids)
    declarations += [[CONSTANT, uint, one, 1], [CONSTANT, uint, limit, 4]]

    def compute_truth(block: int, after: int, truth: int) -> list[Instruction]:
        """n = 1; do n = n * n + 1; while (n < 4); truth = n != 4. Lavapipe cannot foresee that."""
        loop, n, square, following, more = (next(ids) for _ in range(5))
        return [
            [BRANCH, loop],
            [LABEL, loop],
            [PHI, uint, n, one, block, following, loop],
            [I_MUL, uint, square, n, n],
            [I_ADD, uint, following, square, one],
            [U_LESS_THAN, boolean, more, following, limit],
            [LOOP_MERGE, after, loop, 0],
            [BRANCH_IF, more, loop, after],
            [LABEL, after],
            [I_NOT_EQUAL, boolean, truth, following, limit],
        ]

    def guard(access: Instruction, block: int, after: int, truth: int) -> Iterator[Instruction]:
        inside = next(ids)
        yield from ([SELECTION_MERGE, after, DONT_FLATTEN], [BRANCH_IF, truth, inside, after])
        yield [LABEL, inside]
        if access[0] in STORES or access[0] == IMAGE_STORE:
            yield from (access, [BRANCH, after], [LABEL, after])
        else:
            opcode, kind, result, *operands = access
            declarations.append([UNDEF, kind, nothing := next(ids)])
            yield [opcode, kind, value := next(ids), *operands]
            yield from ([BRANCH, after], [LABEL, after])
            yield [PHI, kind, result, value, inside, nothing, block]

    shape = [each for each in old if each[0] in (LABEL, LOOP_MERGE)]
    heads = {a[1] for a, b in pairwise(shape) if b[0] == LOOP_MERGE}  # must stay in one piece
    ends: dict[int, int] = {}  # each old block, and the last of the new ones that it is cut into
    new: list[Instruction] = []
    label = truth = 0
    for each in old[first:]:
        if each[0] == FUNCTION:
            truth = 0
        elif each[0] == LABEL:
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
        if each[0] == PHI:
            each[4::2] = [ends[parent] for parent in each[4::2]]
    return write_instructions(code, declarations + new, next(ids))

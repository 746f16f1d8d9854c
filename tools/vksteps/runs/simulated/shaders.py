"""A shader's write past the end of an array lands on its last element.

Vulkan lets such a write go anywhere. The CPU driver drops it, which hides a missing bounds test.
"""

from array import array
from itertools import count

from vksteps.binding.library import ffi
from vksteps.runs.simulated.driver import C, Driver, copy
from vksteps.runtime.instructions import (
    STORAGE_BUFFER,
    Instruction,
    Op,
    find_type,
    read_instructions,
    write_instructions,
)

INT64 = 11


class Shaders(Driver):
    def vkCreateShaderModule(self, device: C, info: C, *rest: C) -> int:
        if not self.device.unforgiving:
            return self.real.vkCreateShaderModule(device, info, *rest)
        code = clamp_writes(ffi.buffer(info.pCode, info.codeSize)[:])
        changed = copy(info, codeSize=len(code), pCode=ffi.from_buffer("uint32_t[]", code))
        return self.real.vkCreateShaderModule(device, changed, *rest)


def clamp_writes(code: bytes) -> bytes:
    old, ids = read_instructions(code), count(array("I", code)[3])
    if [Op.CAPABILITY, INT64] in old:  # an index may then be wider than a length
        return code
    types = {each[1]: each for each in old if Op.TYPE_BOOL <= each[0] <= Op.TYPE_POINTER}
    constants = {each[2]: each[3] for each in old if each[0] == Op.CONSTANT}
    blocks = {
        e[2]: types[types[e[1]][3]] for e in old if e[0] == Op.VARIABLE and e[3] == STORAGE_BUFFER
    }
    written = {each[1] for each in old if each[0] == Op.STORE}
    first = [each[0] for each in old].index(Op.FUNCTION)

    def indexes_array(chain: Instruction) -> bool:
        block = blocks.get(chain[3])
        if not block or block[0] != Op.TYPE_STRUCT or len(chain) < 6:
            return False
        return types[block[2 + constants[chain[4]]]][0] == Op.TYPE_RUNTIME_ARRAY

    new = old[:first]
    uint, boolean = find_type(new, ids, Op.TYPE_INT, 32, 0), find_type(new, ids, Op.TYPE_BOOL)
    new.append([Op.CONSTANT, uint, one := next(ids), 1])
    for each in old[first:]:
        if each[0] == Op.ACCESS_CHAIN and each[2] in written and indexes_array(each):
            length, last, index, fits, clamped = (next(ids) for _ in range(5))
            new += [
                [Op.ARRAY_LENGTH, uint, length, each[3], constants[each[4]]],
                [Op.I_SUB, uint, last, length, one],
                [Op.BITCAST, uint, index, each[5]],
                [Op.U_LESS_THAN, boolean, fits, index, length],
                [Op.SELECT, uint, clamped, fits, index, last],
            ]
            each[5] = clamped
        new.append(each)
    return write_instructions(code, new, next(ids))

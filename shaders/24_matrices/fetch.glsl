// Read a turn's tiles of a and b, 16 bytes at a time. Define Quad and PER_QUAD first.
#extension GL_EXT_buffer_reference_uvec2 : require
#extension GL_EXT_control_flow_attributes : require

#define EACH(i, count) [[unroll]] for (uint i = 0; i < (count); i++)

layout(buffer_reference, std430, buffer_reference_align = 16) buffer Quads {
    Quad at[];
};

layout(constant_id = 4) const uint PIECE_ROWS = 4;
layout(constant_id = 5) const uint PIECE_COLUMNS = 4;

const uint SIZE = gl_WorkGroupSize.x;
const uint A_WIDE = DEPTH / PER_QUAD, B_WIDE = COLUMNS / PER_QUAD; // quads in a row of a tile
const uint A_LOADS = ROWS * A_WIDE / SIZE, B_LOADS = DEPTH * B_WIDE / SIZE;

Quad a_quads[A_LOADS], b_quads[B_LOADS]; // this invocation's share, in its registers
uint first = gl_WorkGroupID.z * depth; // the term at which this workgroup starts

// Where in a tile load number i belongs: x counts quads, and y rows.
uvec2 place(uint i, uint wide) {
    return uvec2(me % wide, me / wide + i * (SIZE / wide));
}

void fetch(uint k) {
    uint a_row = a_pitch / PER_QUAD, b_row = pitch / PER_QUAD; // the pitches, in quads
    uint a_corner = top * a_row + (first + k) / PER_QUAD;
    uint b_corner = (first + k) * b_row + left / PER_QUAD;
    EACH(i, A_LOADS) {
        uvec2 p = place(i, A_WIDE);
        a_quads[i] = Quads(uvec2(a)).at[a_corner + (p.y * a_row + p.x)];
    }
    EACH(i, B_LOADS) {
        uvec2 p = place(i, B_WIDE);
        b_quads[i] = Quads(uvec2(b)).at[b_corner + (p.y * b_row + p.x)];
    }
}

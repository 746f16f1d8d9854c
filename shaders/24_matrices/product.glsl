// What every kernel of this chapter is given, to make c = a @ b.
#extension GL_EXT_buffer_reference : require

layout(buffer_reference, std430, buffer_reference_align = 4) buffer Floats {
    float at[];
};

layout(push_constant) uniform Product {
    Floats a;
    Floats b;
    Floats c;
    uint depth; // how many terms a sum has
    uint a_pitch; // numbers from the start of one row of a to the next
    uint pitch; // the same for b and c
};

layout(local_size_x_id = 0) in;
layout(constant_id = 1) const uint ROWS = 8; // of the tile of c that a workgroup makes
layout(constant_id = 2) const uint DEPTH = 8; // terms that it adds in one turn
layout(constant_id = 3) const uint COLUMNS = 8;

uint me = gl_LocalInvocationID.x;
uint top = gl_WorkGroupID.y * ROWS, left = gl_WorkGroupID.x * COLUMNS;

#version 450

layout(local_size_x_id = 7) in;
layout(binding = 0) buffer Cells { int cells[]; };

// Each invocation takes an unbroken run of cells.
void main() {
    uint total = cells.length();
    uint workers = gl_NumWorkGroups.x * gl_WorkGroupSize.x;
    uint share = (total + workers - 1) / workers;
    uint first = gl_GlobalInvocationID.x * share;
    for (uint n = first; n < min(first + share, total); n++) {
        cells[n] *= cells[n];
    }
}

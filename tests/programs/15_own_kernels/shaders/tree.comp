#version 450
#include "args.glsl"

layout(local_size_x = 64) in;
shared float part[64];

void main() {
    uint me = gl_LocalInvocationIndex;
    float sum = 0.0;
    for (uint i = gl_GlobalInvocationID.x; i < n; i += STRIDE) sum += from.x[i];
    part[me] = sum;
    barrier();
    for (uint gap = 1; gap < 64; gap *= 2) {
        if (me % (2 * gap) == 0) part[me] += part[me + gap];
        barrier();
    }
    if (me == 0) to.x[gl_WorkGroupID.x] = part[0];
}

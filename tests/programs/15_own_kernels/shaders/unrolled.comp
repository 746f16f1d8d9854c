#version 450
#include "args.glsl"

layout(local_size_x_id = 7) in;
layout(constant_id = 3) const uint UNROLL = 2;
shared float part[gl_WorkGroupSize.x];

void main() {
    float sum = 0.0;
    for (uint i = gl_GlobalInvocationID.x; i < n; i += UNROLL * STRIDE)
        for (uint k = 0; k < UNROLL; k++)
            if (i + k * STRIDE < n) sum += from.x[i + k * STRIDE];
    part[gl_LocalInvocationIndex] = sum;
    barrier();
    if (gl_LocalInvocationIndex == 0) {
        for (uint i = 1; i < gl_WorkGroupSize.x; i++) sum += part[i];
        to.x[gl_WorkGroupID.x] = sum;
    }
}

#version 450
#extension GL_KHR_shader_subgroup_arithmetic : require
#include "args.glsl"

layout(local_size_x = 64) in;
shared float part[64];
shared uint parts;

void main() {
    if (gl_LocalInvocationIndex == 0) parts = 0;
    barrier();
    float sum = 0.0;
    for (uint i = gl_GlobalInvocationID.x; i < n; i += STRIDE) sum += from.x[i];
    sum = subgroupAdd(sum);
    if (subgroupElect()) part[atomicAdd(parts, 1)] = sum;
    barrier();
    if (gl_LocalInvocationIndex == 0) {
        for (uint i = 1; i < parts; i++) part[0] += part[i];
        to.x[gl_WorkGroupID.x] = part[0];
    }
}

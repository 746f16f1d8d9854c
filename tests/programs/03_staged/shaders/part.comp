#version 450

layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer Given { uint given[]; };
layout(binding = 1) writeonly buffer Made { uint made[]; };
layout(push_constant) uniform Part { uint first, end; };

void main() {
    uint n = first + gl_GlobalInvocationID.x;
    if (n < end) made[n] = given[n] * given[n];
}

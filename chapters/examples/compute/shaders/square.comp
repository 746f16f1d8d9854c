#version 450

layout(local_size_x = 64) in;

layout(std430, binding = 0) buffer Numbers {
    uint values[];
};

void main() {
    // There may be fewer invocations than values, so each takes every stride-th one.
    uint stride = gl_NumWorkGroups.x * gl_WorkGroupSize.x;
    for (uint i = gl_GlobalInvocationID.x; i < values.length(); i += stride) {
        values[i] = values[i] * values[i];
    }
}

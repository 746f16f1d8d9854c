#version 450

layout(local_size_x = 128) in;
layout(binding = 0) buffer Chunk { uint word[]; };
layout(push_constant) uniform Amount { uint total; uint rounds; };

void main() {
    for (uint at = gl_GlobalInvocationID.x; at < total; at += 128 * gl_NumWorkGroups.x) {
        uint x = word[at];
        for (uint left = rounds; left > 0; left--) x = 1664525u * x + 1013904223u;
        word[at] = x;
    }
}

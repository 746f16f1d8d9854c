#version 450
#include "pass.glsl"
layout(push_constant) uniform Push { uint width; bool is_first; };

uint least(uint label, bool exists, uint at) {
    return exists && old[at] != 0 ? min(label, old[at]) : label;
}

void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i >= old.length()) return;
    uint label = is_first ? old[i] * (i + 1) : old[i];
    if (!is_first && label != 0) {
        label = least(least(label, i % width > 0, i - 1), i % width + 1 < width, i + 1);
        label = least(least(label, i >= width, i - width), i + width < old.length(), i + width);
        for (int hop = 0; hop < 8; hop++) label = old[label - 1];  // a label names a cell too
    }
    new[i] = label;
}

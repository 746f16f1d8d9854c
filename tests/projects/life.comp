#version 450
#include "pass.glsl"
layout(push_constant) uniform Push { uint height, width; };

void main() {
    uint i = gl_GlobalInvocationID.x, alive = 0;
    if (i >= old.length()) return;
    for (uint k = 0; k < 9; k++) {
        uint x = (i % width + k % 3 + width - 1) % width;
        uint y = (i / width + k / 3 + height - 1) % height;
        alive += old[y * width + x];
    }
    new[i] = uint(alive == 3 || alive - old[i] == 3);
}

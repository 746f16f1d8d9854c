#version 450
#include "pass.glsl"
layout(push_constant) uniform Push { uint run, unused; };

void main() {
    uint i = gl_GlobalInvocationID.x, count = old.length();
    if (i >= count) return;
    bool is_right = (i & run) != 0;
    uint first = min((i - i % run) ^ run, count), low = first, high = min(first + run, count);
    while (low < high) {  // how many of the other run come before this key?
        uint middle = (low + high) / 2;
        if (old[middle] < old[i] || (is_right && old[middle] == old[i])) low = middle + 1;
        else high = middle;
    }
    new[i - i % (2 * run) + i % run + low - first] = old[i];
}

#version 450
#define CULLING
#include "world.glsl"

layout(local_size_x = 64) in;

void main() {
    uint me = gl_GlobalInvocationID.x;
    if (me >= total) return;
    House it = houses.house[me];
    vec4 middle = vec4(it.base + it.size * vec3(0.0, 0.5, 0.0), 1.0);
    float nearest = 1e30;
    for (int side = 0; side < 6; side++) nearest = min(nearest, dot(view.planes[side], middle));
    if (nearest + 0.5 * length(it.size) >= 0.0) {
        uint slot = atomicAdd(draws.word[4 * it.mesh + 1], 1);
        kept.word[draws.word[4 * it.mesh + 3] + slot] = me;
    }
}

#version 450
#include "args.glsl"

layout(local_size_x = 64) in;

void main() {
    for (uint i = gl_GlobalInvocationID.x; i < n; i += STRIDE) to.x[i] = 2.0 * from.x[i] + 1.0;
}

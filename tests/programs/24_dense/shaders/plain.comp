#version 450
#include "common.glsl"
layout(local_size_x = 8, local_size_y = 8) in;

void main() {
    uint c = gl_GlobalInvocationID.x, r = gl_GlobalInvocationID.y, i = r * n + c;
    if (r >= m || c >= n) return;
    float value = 0.0;
    if (op == 0) for (uint t = 0; t < k; t++) value += get_x(r, t) * get_y(t, c);
    if (op == 1) value = sin(x.v[i]);
    if (op == 2) value = x.v[i] - y.v[i];
    if (op == 3) value = x.v[c * m + r];
    if (op == 4) value = x.v[i] * cos(y.v[i]);
    if (op == 5) value = x.v[i] - 0.001 * y.v[i];
    z.v[i] = value;
}

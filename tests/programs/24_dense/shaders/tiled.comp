#version 450
#include "common.glsl"
layout(local_size_x = 8, local_size_y = 8) in;
shared float xs[8 * TALL][8], ys[8][8];

void main() {
    uint c = gl_LocalInvocationID.x, r = gl_LocalInvocationID.y;
    uint column = gl_GlobalInvocationID.x, row = gl_WorkGroupID.y * 8 * TALL + r;
    float sums[TALL];
    for (uint i = 0; i < TALL; i++) sums[i] = 0.0;
    for (uint start = 0; start < k; start += 8) {
        barrier();
        for (uint i = 0; i < TALL; i++) xs[r + 8 * i][c] = get_x(row + 8 * i, start + c);
        ys[r][c] = get_y(start + r, column);
        barrier();
        for (uint t = 0; t < 8; t++) {
            for (uint i = 0; i < TALL; i++) sums[i] += xs[r + 8 * i][t] * ys[t][c];
        }
    }
    for (uint i = 0; i < TALL; i++) {
        if (row + 8 * i < m && column < n) z.v[(row + 8 * i) * n + column] = sums[i];
    }
}

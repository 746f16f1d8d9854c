#version 450
#include "product.glsl"

// ROWS, DEPTH and COLUMNS must be equal, so that each invocation copies one number of each.
shared float a_tile[ROWS][DEPTH];
shared float b_tile[DEPTH][COLUMNS];

void main() {
    uint y = me / COLUMNS, x = me % COLUMNS;
    float sum = 0.0;
    for (uint k = 0; k < depth; k += DEPTH) {
        a_tile[y][x] = a.at[(top + y) * a_pitch + k + x];
        b_tile[y][x] = b.at[(k + y) * pitch + left + x];
        barrier(); // all have written
        for (uint d = 0; d < DEPTH; d++) {
            sum += a_tile[y][d] * b_tile[d][x];
        }
        barrier(); // all have read
    }
    c.at[(top + y) * pitch + left + x] = sum;
}

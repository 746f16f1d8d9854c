#version 450
#include "product.glsl"

void main() {
    uint row = top + me / COLUMNS, column = left + me % COLUMNS;
    float sum = 0.0;
    for (uint k = 0; k < depth; k++) {
        sum += a.at[row * a_pitch + k] * b.at[k * pitch + column];
    }
    c.at[row * pitch + column] = sum;
}

#version 450
#include "product.glsl"

// b holds the parts of a split product, each DEPTH rows below the one before.
void main() {
    uint row = top + me / COLUMNS, column = left + me % COLUMNS;
    float sum = 0.0;
    for (uint k = 0; k < depth; k += DEPTH) {
        sum += b.at[(k + row) * pitch + column];
    }
    c.at[row * pitch + column] = sum;
}

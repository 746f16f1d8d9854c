#version 450
#include "product.glsl"

layout(constant_id = 6) const uint OPERATION = 0; // its place in the script's OPERATIONS
const float RATE = 0.001;

float operate(uint row, uint column) {
    uint i = row * pitch + column;
    switch (OPERATION) { // each makes 0 of 0, so the padding stays clean
        case 0: return sin(a.at[i]);
        case 1: return a.at[i] - b.at[i];
        case 2: return a.at[column * a_pitch + row];
        case 3: return a.at[i] * cos(b.at[i]);
        default: return a.at[i] - RATE * b.at[i];
    }
}

void main() {
    uint row = top + me / COLUMNS, column = left + me % COLUMNS;
    c.at[row * pitch + column] = operate(row, column);
}

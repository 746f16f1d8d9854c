#version 450
#include "product.glsl"
#include "tiles.glsl"

layout(constant_id = 7) const bool AHEAD = false;

const uint DOWN = ROWS / PIECE_ROWS, ACROSS = COLUMNS / PIECE_COLUMNS; // pieces in the tile
uint y = me % 2 + me / (2 * ACROSS) * 2, x = me / 2 % ACROSS;
vec4 sums[PIECE_ROWS][PIECE_COLUMNS / 4];

void multiply() {
    EACH(d, DEPTH) {
        vec4 as[PIECE_ROWS / 4], bs[PIECE_COLUMNS / 4];
        EACH(i, PIECE_ROWS / 4) as[i] = a_tile[d][y + i * DOWN];
        EACH(j, PIECE_COLUMNS / 4) bs[j] = b_tile[d][x + j * ACROSS];
        EACH(j, PIECE_COLUMNS) EACH(i, PIECE_ROWS) {
            sums[i][j / 4][j % 4] += as[i / 4][i % 4] * bs[j / 4][j % 4];
        }
    }
}

void main() {
    EACH(i, PIECE_ROWS) EACH(j, PIECE_COLUMNS / 4) sums[i][j] = vec4(0.0);
    if (AHEAD) fetch(0);
    for (uint k = 0; k < depth; k += DEPTH) {
        if (!AHEAD) fetch(k);
        stash();
        barrier();
        if (AHEAD && k + DEPTH < depth) fetch(k + DEPTH);
        multiply();
        barrier();
    }
    EACH(i, PIECE_ROWS) EACH(j, PIECE_COLUMNS / 4) {
        uint row = first + top + 4 * (y + i / 4 * DOWN) + i % 4;
        Quads(uvec2(c)).at[(row * pitch + left) / 4 + x + j * ACROSS] = sums[i][j];
    }
}

// A turn's tiles of float32, in shared memory.
#define Quad vec4
const uint PER_QUAD = 4;
#include "fetch.glsl"

layout(constant_id = 6) const uint SKEW = 0; // spare quads after each row of a_tile

shared vec4 a_tile[DEPTH][ROWS / 4 + SKEW]; // transposed: a quad holds four rows of one column
shared vec4 b_tile[DEPTH][B_WIDE];

void stash() {
    EACH(i, A_LOADS) EACH(j, 4) {
        uvec2 p = place(i, A_WIDE);
        a_tile[4 * p.x + j][p.y / 4][p.y % 4] = a_quads[i][j];
    }
    EACH(i, B_LOADS) {
        uvec2 p = place(i, B_WIDE);
        b_tile[p.y][p.x] = b_quads[i];
    }
}

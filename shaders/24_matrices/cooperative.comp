#version 450
#include "product.glsl"
#include "blocks.glsl"
#include "store.glsl"

const uint DOWN = PIECE_ROWS / M, ACROSS = PIECE_COLUMNS / N; // blocks in a piece

void main() {
    uint y = gl_SubgroupID / (COLUMNS / PIECE_COLUMNS) * PIECE_ROWS; // this subgroup's corner
    uint x = gl_SubgroupID % (COLUMNS / PIECE_COLUMNS) * PIECE_COLUMNS;
    BlockA as[DOWN];
    BlockB bs[ACROSS];
    BlockC sums[DOWN][ACROSS];
    EACH(i, DOWN) EACH(j, ACROSS) sums[i][j] = BlockC(0.0);
    fetch(0);
    stash();
    fetch(DEPTH < depth ? DEPTH : 0);
    for (uint k = 0; k < depth; k += DEPTH) {
        barrier(); // all have written
        EACH(block, DEPTH / K) {
            uint d = block * K;
            uint in_a = y * A_PITCH + d / 8, in_b = d * B_PITCH + x / 8;
            EACH(i, DOWN) coopMatLoad(as[i], a_tile, in_a + i * M * A_PITCH, A_PITCH, BY_ROWS);
            EACH(j, ACROSS) coopMatLoad(bs[j], b_tile, in_b + j * N / 8, B_PITCH, BY_ROWS);
            if (d + K == DEPTH) {
                barrier(); // all have read
                stash();
                fetch(k + 2 * DEPTH < depth ? k + 2 * DEPTH : 0);
            }
            EACH(i, DOWN) EACH(j, ACROSS) sums[i][j] = coopMatMulAdd(as[i], bs[j], sums[i][j]);
        }
    }
    barrier(); // the last stash is over, so b_tile is free
    EACH(i, DOWN) EACH(j, ACROSS) {
        store(sums[i][j], (first + top + y + i * M) * pitch + left + x + j * N);
    }
}

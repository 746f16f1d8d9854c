const uint TEAM = SIZE * PIECE_ROWS * PIECE_COLUMNS / (ROWS * COLUMNS); // a subgroup's size
const uint WIDE = N / 4; // quads in a row of a block of sums

// Write a block to c in whole quads, by way of this subgroup's own part of b_tile.
void store(BlockC block, uint start) {
    uint mine = gl_SubgroupID * M * (WIDE + 1);
    subgroupBarrier(); // the block before has been read
    coopMatStore(block, b_tile, mine, WIDE + 1, BY_ROWS);
    subgroupBarrier(); // this one has been written
    EACH(i, (M * WIDE + TEAM - 1) / TEAM) {
        uint n = i * TEAM + gl_SubgroupInvocationID, row = n / WIDE, quad = n % WIDE;
        if (row < M) {
            uvec4 sums = b_tile[mine + row * (WIDE + 1) + quad];
            Quads(uvec2(c)).at[(start + row * pitch) / 4 + quad] = sums;
        }
    }
}

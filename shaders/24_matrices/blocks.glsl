// The types of cooperative matrices, and a turn's tiles of float16 in shared memory.
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_basic : require
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require

#define Quad uvec4
const uint PER_QUAD = 8;
#include "fetch.glsl"

layout(constant_id = 6) const uint M = 16; // the device multiplies M x K by K x N
layout(constant_id = 7) const uint K = 16;
layout(constant_id = 8) const uint N = 16;

#define BlockA coopmat<float16_t, gl_ScopeSubgroup, M, K, gl_MatrixUseA>
#define BlockB coopmat<float16_t, gl_ScopeSubgroup, K, N, gl_MatrixUseB>
#define BlockC coopmat<float, gl_ScopeSubgroup, M, N, gl_MatrixUseAccumulator>
const int BY_ROWS = gl_CooperativeMatrixLayoutRowMajor;

const uint A_PITCH = A_WIDE + 1, B_PITCH = B_WIDE + 1; // skewed by one quad
shared uvec4 a_tile[ROWS * A_PITCH], b_tile[DEPTH * B_PITCH];

void stash() {
    EACH(i, A_LOADS) a_tile[place(i, A_WIDE).y * A_PITCH + place(i, A_WIDE).x] = a_quads[i];
    EACH(i, B_LOADS) b_tile[place(i, B_WIDE).y * B_PITCH + place(i, B_WIDE).x] = b_quads[i];
}

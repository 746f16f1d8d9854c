#version 450
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#include "common.glsl"
layout(local_size_x = SUBGROUP) in;

// The sides are multiples of 32 here, and a float of x or y holds two float16.
void main() {
    uint r = gl_WorkGroupID.y * M, c = gl_WorkGroupID.x * N;
    coopmat<float16_t, gl_ScopeSubgroup, M, K, gl_MatrixUseA> left;
    coopmat<float16_t, gl_ScopeSubgroup, K, N, gl_MatrixUseB> right;
    coopmat<float, gl_ScopeSubgroup, M, N, gl_MatrixUseAccumulator> total =
        coopmat<float, gl_ScopeSubgroup, M, N, gl_MatrixUseAccumulator>(0.0);
    for (uint t = 0; t < k; t += K) {
        coopMatLoad(left, x.v, (r * k + t) / 2, k / 2, gl_CooperativeMatrixLayoutRowMajor);
        coopMatLoad(right, y.v, (t * n + c) / 2, n / 2, gl_CooperativeMatrixLayoutRowMajor);
        total = coopMatMulAdd(left, right, total);
    }
    coopMatStore(total, z.v, r * n + c, n, gl_CooperativeMatrixLayoutRowMajor);
}

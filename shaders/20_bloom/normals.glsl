// Return a normal of length 1, on the side that we see. A mesh with no normals has zeros.
vec3 find_normal(vec3 given, vec3 position) {
    vec3 of_triangle = cross(normalize(dFdy(position)), normalize(dFdx(position)));
    if (given == vec3(0.0)) {
        return normalize(of_triangle);
    }
    return normalize(gl_FrontFacing ? given : -given);
}

// Tilt a normal as a texel of a normal map says.
vec3 tilt_normal(vec3 normal, vec4 tangent, vec3 texel) {
    vec3 tilt = 2.0 * texel - 1.0;
    tilt.xy *= push.normal_scale;
    vec3 right = tangent.xyz - normal * dot(normal, tangent.xyz);  // at right angles once more
    right /= max(length(right), 1e-6);
    vec3 up = cross(normal, right) * tangent.w;
    return normalize(mat3(gl_FrontFacing ? right : -right, up, normal) * tilt);
}

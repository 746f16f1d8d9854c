#version 450
#include "inputs.glsl"
layout(location = 0) in vec3 p;
layout(location = 1) in vec4 c;
layout(location = 2) in vec2 uv;
layout(location = 3) in vec3 n;
layout(location = 4) in vec4 t;
layout(location = 5) in vec2 more[4];
layout(location = 0) out Point point;

void main() {
    vec4 world = matrix * vec4(p, 1), tangent = vec4(normalize(mat3(matrix) * t.xyz), t.w * hand);
    point = Point(c * tint, tangent, world.xyz, n * inverse(mat3(matrix)), uv, more);
    gl_Position = LENS * world;
}

#version 450
#include "inputs.glsl"
layout(location = 0) in vec3 p;
layout(location = 1) in vec4 c;
layout(location = 2) in vec2 t;
layout(location = 3) in vec3 n;
layout(location = 0) out vec4 color;
layout(location = 1) out vec2 uv;
layout(location = 2) out vec3 world;
layout(location = 3) out vec3 normal;

void main() {
    gl_Position = matrix * vec4(p, 1);
    color = c * tint;
    uv = t;
#if !FROM_SUN
    world = gl_Position.xyz;
    normal = n * inverse(mat3(matrix));
    gl_Position = lens * gl_Position;
#endif
}

#version 450

struct Body { vec3 p; float light; vec3 v; uint kind; };
layout(binding = 0) readonly buffer Bodies { Body bodies[]; };
layout(push_constant) uniform Frame { float time; float share; mat4 matrix; };
layout(location = 0) flat out vec4 glow;

#include "shine.glsl"

void main() {
    Body body = bodies[gl_VertexIndex];
    gl_Position = matrix * vec4(body.p, 1.0);
    gl_PointSize = 1.0;
    glow = shine(body.p.xz, body.light, body.kind);
}

#version 450

struct Corner { vec2 place; vec4 tint; };
layout(std430, binding = 0) readonly buffer Corners { Corner corners[]; };
layout(location = 2) out vec4 tint;

void main() {
    gl_Position = vec4(corners[gl_VertexIndex].place, 0.5, 1.0);
    tint = corners[gl_VertexIndex].tint;
}

#version 450

layout(location = 0) out vec3 tint;

void main() {
    int i = gl_VertexIndex;
    gl_Position = vec4((i & 1) == 0 ? -0.8 : 0.8, i < 2 ? 0.8 : -0.8, 0.0, 1.0);
    tint = i == 0 ? vec3(1.0) : vec3(i == 1, i == 2, i == 3);
}

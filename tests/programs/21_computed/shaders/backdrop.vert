#version 450
#include "inputs.glsl"
layout(location = 0) out vec4 far;

void main() {
    gl_Position = vec4(gl_VertexIndex == 1 ? 3 : -1, gl_VertexIndex == 2 ? 3 : -1, 1, 1);
    far = inverse(lens) * gl_Position;
}

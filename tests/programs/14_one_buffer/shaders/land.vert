#version 450
#include "world.glsl"

layout(location = 0) out vec3 towards;

void main() {
    gl_Position = vec4(gl_VertexIndex == 2 ? 3 : -1, gl_VertexIndex == 1 ? 3 : -1, 1, 1);
    vec4 far = view.to_world * gl_Position;
    towards = far.xyz / far.w - view.eye.xyz;
}

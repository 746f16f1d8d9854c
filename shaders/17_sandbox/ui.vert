#version 450

layout(push_constant) uniform Push {
    vec2 size;  // of the window, in ImGui's units
} push;

layout(location = 0) in vec2 position;
layout(location = 1) in vec2 vertex_uv;
layout(location = 2) in vec4 vertex_color;

layout(location = 0) out vec2 uv;
layout(location = 1) out vec4 color;

void main() {
    gl_Position = vec4(2.0 * position / push.size - 1.0, 0.0, 1.0);
    uv = vertex_uv;
    color = vertex_color;
}

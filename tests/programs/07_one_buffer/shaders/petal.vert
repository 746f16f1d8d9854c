#version 450

layout(location = 0) in vec2 xy;
layout(location = 1) in vec3 rgb;
layout(location = 2) in vec2 angle_and_scale;
layout(location = 3) in vec3 dye;

layout(location = 0) out vec3 shade;

void main() {
    float c = cos(angle_and_scale.x), s = sin(angle_and_scale.x);
    gl_Position = vec4(mat2(c, s, -s, c) * xy * angle_and_scale.y * 0.92, 0.0, 1.0);
    shade = rgb * dye;
}

#version 450
#include "inputs.glsl"
layout(location = 0) in vec4 color;
layout(location = 1) in vec2 uv;

void main() {
    if (color.a * texture(skin, uv).a < (cutoff > 0 ? cutoff : 0.5)) discard;
}

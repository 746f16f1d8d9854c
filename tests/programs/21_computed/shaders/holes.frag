#version 450
#include "inputs.glsl"
layout(location = 0) in Point point;

void main() {
    if (cutoff != 0 && point.color.a * texture(color_map, point.uv).a < (cutoff > 0 ? cutoff : 0.5)) discard;
}

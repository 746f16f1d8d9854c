#version 450

#include "push.glsl"

layout(set = 1, binding = 0) uniform sampler2D picture;

layout(location = 0) in float alpha;
layout(location = 1) in vec2 uv;

void main() {
    float cutoff = push.cutoff < 0.0 ? 0.5 : push.cutoff;  // glass casts a whole shadow or none
    if (alpha * texture(picture, uv).a < cutoff) {
        discard;
    }
}

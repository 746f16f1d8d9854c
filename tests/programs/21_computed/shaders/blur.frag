#version 450

#include "pass.glsl"

const float GLARE = 400.0;  // anything more than this many times white glows no further

void main() {
    vec2 one_texel = 1.0 / vec2(textureSize(source, 0));
    vec3 sum = vec3(0.0);
    for (int y = -1; y <= 1; y++) {
        for (int x = -1; x <= 1; x++) {
            vec3 light = texture(source, uv + vec2(x, y) * one_texel).rgb;
            light = min(light, GLARE / push.exposure);
            sum += light * (2 - abs(x)) * (2 - abs(y));
        }
    }
    pixel = vec4(sum / 16.0, push.share);
}

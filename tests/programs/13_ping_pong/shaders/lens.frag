#version 450

layout(binding = 0) uniform sampler2D sums;
layout(location = 0) out vec4 result;

void main() {
    vec3 sum = vec3(0.0);
    for (int i = 0; i < 25; i++) {
        vec2 away = vec2(i % 5, i / 5) - 2.0;
        vec3 texel = texture(sums, (gl_FragCoord.xy + away) / textureSize(sums, 0)).rgb;
        sum += 0.3 * pow(1.0 + dot(away, away), -1.8) * texel;
    }
    vec3 c = 1.0 - 1.0 / (1.0 + sum);
#if ENCODE
    c = mix(1.055 * pow(c, vec3(1.0 / 2.4)) - 0.055, 12.92 * c, lessThan(c, vec3(0.0031308)));
#endif
    result = vec4(c, 1.0);
}

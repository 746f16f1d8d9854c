#version 450

layout(binding = 1, rgba16f) readonly uniform image2D light;
layout(location = 0) out vec4 o;

void main() {
    vec3 c = vec3(0.0);
    for (int i = -2; i < 3; i++)
        for (int j = -2; j < 3; j++) {
            ivec2 at = clamp(ivec2(gl_FragCoord.xy) + ivec2(i, j), ivec2(0), imageSize(light) - 1);
            c += imageLoad(light, at).rgb * 0.3 / pow(1 + i * i + j * j, 1.8);
        }
    c = 1.0 - 1.0 / (1.0 + c);
#if GAMMA
    c = mix(1.055 * pow(c, vec3(1.0 / 2.4)) - 0.055, 12.92 * c, lessThan(c, vec3(0.0031308)));
#endif
    o = vec4(c, 1.0);
}

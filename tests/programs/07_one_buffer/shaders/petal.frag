#version 450

layout(location = 0) in vec3 shade;
layout(location = 0) out vec4 result;

void main() {
    vec3 c = max(shade, 0.0);
#if LINEAR_TARGET
    c = mix(12.92 * c, 1.055 * pow(c, vec3(1.0 / 2.4)) - 0.055, step(0.0031308, c));
#endif
    result = vec4(c, 1.0);
}

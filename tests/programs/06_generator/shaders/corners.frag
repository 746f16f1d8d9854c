#version 450

layout(constant_id = 0) const bool ENCODE = false;

layout(location = 0) in vec3 tint;
layout(location = 0) out vec4 result;

void main() {
    vec3 c = max(tint, 0.0);
    vec3 encoded = mix(12.92 * c, 1.055 * pow(c, vec3(1.0 / 2.4)) - 0.055, step(0.0031308, c));
    result = vec4(ENCODE ? encoded : c, 1.0);
}

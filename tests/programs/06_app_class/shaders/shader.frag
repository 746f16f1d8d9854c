#version 450

layout(location = 0) in vec3 fragColor;
layout(location = 0) out vec4 outColor;

float gamma(float c) {
    return c < 0.0031308 ? 12.92 * c : 1.055 * pow(c, 1.0 / 2.4) - 0.055;
}

void main() {
    outColor = vec4(fragColor, 1.0);
#if MANUAL_GAMMA
    outColor.rgb = vec3(gamma(fragColor.r), gamma(fragColor.g), gamma(fragColor.b));
#endif
}

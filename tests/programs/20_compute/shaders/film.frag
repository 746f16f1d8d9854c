#version 450
layout(binding = 0) uniform sampler2D from;
layout(push_constant) uniform Job { float gain; };
layout(location = 0) out vec4 result;

void main() {
    vec3 c = gain * texelFetch(from, ivec2(gl_FragCoord), 0).rgb;
    float top = max(max(c.r, c.g), max(c.b, 0.8)), bent = 1 - 0.04 / (top - 0.6);
    c = mix(vec3(bent), c * bent / top, 1 / (1 + 0.15 * (top - bent)));
#if RAW
    c = mix(1.055 * pow(c, vec3(1 / 2.4)) - 0.055, 12.92 * c, lessThan(c, vec3(0.0031308)));
#endif
    result = vec4(c, 1);
}

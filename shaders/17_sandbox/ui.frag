#version 450

layout(binding = 0) uniform sampler2D atlas;

layout(location = 0) in vec2 uv;
layout(location = 1) in vec4 color;

layout(location = 0) out vec4 pixel;

void main() {
    pixel = color * texture(atlas, uv);
#if !ENCODE_SRGB
    // ImGui's colours are encoded already, and the format is about to do it again. So decode.
    vec3 curve = pow((pixel.rgb + 0.055) / 1.055, vec3(2.4));
    pixel.rgb = mix(curve, pixel.rgb / 12.92, lessThan(pixel.rgb, vec3(0.04045)));
#endif
}

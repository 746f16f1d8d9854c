#version 450
layout(push_constant) uniform P { vec2 scale; };
layout(location = 0) in vec4 place;
layout(location = 1) in uint rgba;
layout(location = 0) out vec2 uv;
layout(location = 1) out vec4 tint;
void main() {
    gl_Position = vec4(place.xy * scale - 1, 0, 1);
    uv = place.zw;
    tint = unpackUnorm4x8(rgba);
    if (ENCODE_SRGB == 0) tint.rgb = pow((tint.rgb + 0.055) / 1.055, vec3(2.4));
    tint.rgb *= tint.a;
}

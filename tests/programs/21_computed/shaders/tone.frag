#version 450

#include "pass.glsl"
#include "srgb.glsl"

const float KNEE = 0.8;  // up to here, light is shown as it is

vec3 map_tone(vec3 light) {
    float peak = max(light.r, max(light.g, light.b));
    if (peak <= KNEE) {
        return light;
    }
    float over = peak - KNEE, room = 1.0 - KNEE;
    float shown = KNEE + room * over / (over + room);
    vec3 color = light * shown / peak;
    float lost = 0.15 * (peak - shown);
    return mix(color, vec3(shown), lost / (lost + 1.0));
}

void main() {
    pixel = vec4(map_tone(push.exposure * texture(source, uv).rgb), 1.0);
#if ENCODE_SRGB
    pixel.rgb = encode_srgb(pixel.rgb);
#endif
}

#version 450
#extension GL_EXT_debug_printf : enable

layout(local_size_x = 16, local_size_y = 4) in;
layout(binding = 0, rgba8) uniform image2D photo;
layout(binding = 1, r32f) uniform image2D luma;
layout(binding = 2) readonly buffer Ramp { float ramp[18]; };

vec3 stop(int n) {
    return vec3(ramp[3 * n], ramp[3 * n + 1], ramp[3 * n + 2]);
}

void main() {
    ivec2 p = ivec2(gl_GlobalInvocationID), size = imageSize(luma);
    if (p.x >= size.x || p.y >= size.y) return;
    vec4 c = imageLoad(photo, p);
#if PASS == 0
    float dark = max(1.0 - 2.0 * p.x / size.x, 0.0);
    float light = c.a * (0.3 * c.r + 0.6 * c.g + 0.1 * c.b);
    imageStore(luma, p, vec4(light * (1.0 - 0.8 * dark * sqrt(dark))));
#else
    if (p.y == 0 && p.x < 6) debugPrintfEXT("stop %d: %v3f\n", p.x, stop(p.x));
    ivec2 low = max(p - 1, 0), high = min(p + 1, size - 1);
    float dx = imageLoad(luma, ivec2(high.x, p.y)).x - imageLoad(luma, ivec2(low.x, p.y)).x;
    float dy = imageLoad(luma, ivec2(p.x, high.y)).x - imageLoad(luma, ivec2(p.x, low.y)).x;
    float place = 7.5 * imageLoad(luma, p).x - 1.5;
    vec3 tint = stop(0);
    for (int n = 1; n < 6; n++) tint = mix(tint, stop(n), clamp(place - n + 1.0, 0.0, 1.0));
    imageStore(photo, p, vec4(tint * max(1.0 - 6.0 * sqrt(dx * dx + dy * dy), 0.0), c.a));
#endif
}

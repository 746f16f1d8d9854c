#version 450
#extension GL_EXT_debug_printf : require

layout(local_size_x = 8, local_size_y = 8) in;

layout(binding = 0, rgba8) uniform readonly image2D source;
layout(binding = 1, r32f) uniform readonly image2D brightness;
layout(binding = 2, rgba8) uniform writeonly image2D result;
layout(std430, binding = 3) readonly buffer Palette {
    vec3 colors[];
};

vec3 paint(float value) {
    int last = colors.length() - 1;
    float place = clamp(1.5 * value - 0.3, 0.0, 1.0) * last;
    int below = clamp(int(place), 0, last - 1);
    return mix(colors[below], colors[below + 1], place - below);
}

// Past the edge of the picture, the edge repeats.
float brightness_at(ivec2 pixel) {
    return imageLoad(brightness, clamp(pixel, ivec2(0), imageSize(brightness) - 1)).r;
}

void main() {
    ivec2 pixel = ivec2(gl_GlobalInvocationID.xy);
    if (any(greaterThanEqual(pixel, imageSize(source)))) {
        return;
    }
    if (pixel == ivec2(0)) {  // one invocation is enough
        for (int i = 0; i < colors.length(); i++) {
            debugPrintfEXT("Colour %d of %d is %.2v3f", i, colors.length(), colors[i]);
        }
    }
    float across = brightness_at(pixel + ivec2(1, 0)) - brightness_at(pixel - ivec2(1, 0));
    float down = brightness_at(pixel + ivec2(0, 1)) - brightness_at(pixel - ivec2(0, 1));
    float ink = min(6.0 * length(vec2(across, down)), 1.0);
    vec4 color = imageLoad(source, pixel);
    color.rgb = paint(brightness_at(pixel));
    imageStore(result, pixel, vec4(color.rgb * (1.0 - ink), color.a));
}

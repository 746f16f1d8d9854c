#version 450

layout(local_size_x = 8, local_size_y = 8) in;

layout(binding = 0, rgba8) uniform readonly image2D source;
layout(binding = 1, r32f) uniform writeonly image2D brightness;

void main() {
    ivec2 pixel = ivec2(gl_GlobalInvocationID.xy);
    if (any(greaterThanEqual(pixel, imageSize(source)))) {
        return;  // the last workgroups hang over the edge
    }
    vec4 color = imageLoad(source, pixel);
    float value = dot(color.rgb, vec3(0.3, 0.6, 0.1)) * color.a;
    float x = float(pixel.x) / imageSize(source).x;  // from 0 at the left to 1 at the right
    value *= 1.0 - 0.8 * pow(max(1.0 - 2.0 * x, 0.0), 1.5);
    imageStore(brightness, pixel, vec4(value, value, value, 1.0));
}

#version 450

layout(local_size_x = 16, local_size_y = 4) in;
layout(binding = 0, r32f) uniform readonly image2D luma;
layout(binding = 1, rgba8) uniform image2D photo;

// Each invocation touches only its own pixel of the photo, so the ink can go on in place.
void main() {
    ivec2 p = ivec2(gl_GlobalInvocationID), size = imageSize(luma);
    if (p.x < size.x && p.y < size.y) {
        ivec2 low = max(p - 1, 0), high = min(p + 1, size - 1);
        float dx = imageLoad(luma, ivec2(high.x, p.y)).x - imageLoad(luma, ivec2(low.x, p.y)).x;
        float dy = imageLoad(luma, ivec2(p.x, high.y)).x - imageLoad(luma, ivec2(p.x, low.y)).x;
        float paper = max(1.0 - 6.0 * sqrt(dx * dx + dy * dy), 0.0);
        imageStore(photo, p, imageLoad(photo, p) * vec4(vec3(paper), 1.0));
    }
}

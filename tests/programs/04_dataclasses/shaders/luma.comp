#version 450

layout(local_size_x = 16, local_size_y = 4) in;
layout(binding = 0, rgba8) uniform readonly image2D photo;
layout(binding = 1, r32f) uniform writeonly image2D luma;

void main() {
    ivec2 p = ivec2(gl_GlobalInvocationID), size = imageSize(luma);
    if (p.x < size.x && p.y < size.y) {
        vec4 c = imageLoad(photo, p);
        imageStore(luma, p, vec4(c.a * (0.3 * c.r + 0.6 * c.g + 0.1 * c.b)));
    }
}

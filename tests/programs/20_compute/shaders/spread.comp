#version 450
layout(local_size_x = 8, local_size_y = 8) in;
layout(binding = 0) uniform sampler2D from;
#if !MIX
writeonly
#endif
layout(binding = 1, rgba16f) uniform image2D to;
layout(push_constant) uniform Job { float gain, share; };

void main() {
    ivec2 at = ivec2(gl_GlobalInvocationID);
    if (any(greaterThanEqual(at, imageSize(to)))) return;
    vec4 sum = vec4(0);
#if MIX
    sum = (1 - share) * imageLoad(to, at);
#endif
    for (int i = 0; i < 9; i++) {
        vec2 off = vec2(i % 3, i / 3) - 1, weight = 0.5 - 0.25 * abs(off);
        vec4 texel = textureLod(from, (at + 0.5) / imageSize(to) + off / textureSize(from, 0), 0);
        sum += share * weight.x * weight.y * min(texel, 400 / gain);
    }
    imageStore(to, at, sum);
}

#version 450

#include "brdf.glsl"
#include "facets.glsl"
#include "panorama.glsl"

layout(local_size_x = 8, local_size_y = 8) in;

layout(binding = 0, rgba16f) uniform writeonly imageCube level;
layout(binding = 1) uniform sampler2D panorama;
layout(push_constant) uniform Push {
    float roughness;
} push;

// The direction of a texel, whose z is its face: +x, -x, +y, -y, +z or -z.
vec3 find_direction(ivec3 texel) {
    vec2 spot = 2.0 * (texel.xy + 0.5) / imageSize(level) - 1.0;
    float s = spot.x, t = spot.y;
    vec3 faces[6] = {
        vec3(1, -t, -s), vec3(-1, -t, s),
        vec3(s, 1, t), vec3(s, -1, -t),
        vec3(s, -t, 1), vec3(-s, -t, -1)
    };
    return normalize(faces[texel.z]);
}

// The mean of the light that a surface mirrors, when it and the eye both face this way.
vec3 blur(vec3 normal) {
    vec3 right = normalize(cross(vec3(0, 1, 0), normal));  // no texel's middle is straight up
    mat3 to_world = mat3(right, cross(normal, right), normal);
    int count = int(256.0 * pow(push.roughness, 1.5));
    float spread = find_spread(push.roughness);
    float texel_area = pow(PI / textureSize(panorama, 0).y, 2.0);
    vec4 sum = vec4(0.0);
    for (int i = 0; i < count; i++) {
        vec3 facet = pick_facet(i, count, spread);
        vec3 to_sky = reflect(-normal, to_world * facet);
        float area = 4.0 / (count * distribution(facet.z, spread));  // of sky, for this one facet
        vec3 light = textureLod(panorama, find_uv(to_sky), 0.5 * log2(area / texel_area)).rgb;
        sum += vec4(light, 1.0) * max(dot(normal, to_sky), 0.0);
    }
    return sum.rgb / sum.a;
}

void main() {
    ivec3 texel = ivec3(gl_GlobalInvocationID);
    vec3 direction = find_direction(texel);
    vec3 light = textureLod(panorama, find_uv(direction), 0.0).rgb;
    if (push.roughness > 0.0) {
        light = blur(direction);
    }
    imageStore(level, texel, vec4(light, 1.0));
}

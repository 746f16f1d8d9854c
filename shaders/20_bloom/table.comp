#version 450

#include "brdf.glsl"
#include "facets.glsl"

layout(local_size_x = 8, local_size_y = 8) in;

layout(binding = 0, rgba16f) uniform writeonly image2D table;

const int COUNT = 512;

// How much of an evenly white sky do the facets mirror? Red if they are black, green if white.
void main() {
    ivec2 texel = ivec2(gl_GlobalInvocationID);
    vec2 spot = vec2(texel) / (imageSize(table) - 1);
    float n_v = max(spot.x, 0.01), spread = find_spread(spot.y);
    vec3 to_eye = vec3(sqrt(1.0 - n_v * n_v), 0.0, n_v);
    vec3 sum = vec3(0.0);
    for (int i = 0; i < COUNT; i++) {
        vec3 facet = pick_facet(i, COUNT, spread);
        float n_l = max(reflect(-to_eye, facet).z, 0.0), v_h = max(dot(to_eye, facet), 0.0);
        float seen = 4.0 * n_l * visibility(n_l, n_v, spread) * v_h / facet.z;
        sum += seen * fresnel(vec3(0.0, 1.0, 0.0), v_h);
    }
    imageStore(table, texel, vec4(sum / COUNT, 1.0));
}

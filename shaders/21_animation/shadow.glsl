layout(set = 2, binding = 0) uniform sampler2DShadow shadow_map;

// The share of the lamp's light that reaches a point: 0 in shadow, and 1 in the open.
float find_lit(vec3 point, vec3 normal) {
    point += normal * 1.5 * camera.texel;  // so that its own surface is not in the way
    vec3 seen = (camera.world_to_lamp * vec4(point, 1.0)).xyz;
    vec2 uv = 0.5 * seen.xy + 0.5;
    float depth = min(seen.z, 1.0);  // what lies beyond the cube counts as on its far wall
    vec2 one_texel = 1.0 / vec2(textureSize(shadow_map, 0));
    float lit = 0.0;
    for (int y = -1; y <= 1; y++) {
        for (int x = -1; x <= 1; x++) {
            lit += texture(shadow_map, vec3(uv + vec2(x, y) * one_texel, depth));
        }
    }
    return lit / 9.0;
}

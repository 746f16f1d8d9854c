#include "common.glsl"
layout(push_constant) uniform Part {
    mat4 matrix;
    vec4 tint;
    vec3 glow;
    float rough, metal, cutoff, bumps, occlusion, unlit, hand;
};
layout(set = 0, binding = 0) uniform Frame { mat4 lens, sun; vec3 eye; float texel; vec3 L, beam; };
layout(set = 0, binding = 1) uniform sampler2D around;
layout(set = 0, binding = 2) uniform sampler2D shares;
layout(set = 0, binding = 3) uniform samplerCube cube;
layout(set = 1, binding = 0) uniform sampler2D color_map;
layout(set = 1, binding = 1) uniform sampler2D finish_map;
layout(set = 1, binding = 2) uniform sampler2D bump_map;
layout(set = 1, binding = 3) uniform sampler2D shade_map;
layout(set = 1, binding = 4) uniform sampler2D glow_map;
layout(set = 2, binding = 0) uniform sampler2DShadow depths;

struct Point { vec4 color, tangent; vec3 world, normal; vec2 uv, more[4]; };

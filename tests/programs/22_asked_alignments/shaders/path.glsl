#extension GL_EXT_ray_tracing : require
#include "push.glsl"

struct Path {
    vec3 origin, direction;  // of its next ray
    float distance;  // that its last ray went, or 0 if that hit nothing
    vec3 color;  // of the surface that it hit
    vec3 light;  // that the last ray found
    vec3 lamplight;  // that it found besides, unless the place is in shadow
    vec3 tint;  // the share of the next ray's light that the surface passes on
    bool sees_lamp;  // false if `lamplight` has counted the lamp already
    uint seed;
};

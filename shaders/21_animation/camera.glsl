layout(set = 0, binding = 0, std140) uniform Camera {
    mat4 world_to_clip;
    vec3 eye;
    vec3 sunlight;
    vec3 to_lamp;
    float texel;  // how wide a texel of the shadow map is, in the world
    mat4 world_to_lamp;
} camera;

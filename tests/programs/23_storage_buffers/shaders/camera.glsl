layout(set = 0, binding = 0, std140) uniform Camera {
    mat4 world_to_clip;
    vec3 eye;
    vec3 haze;
} camera;

layout(set = 0, binding = 0, row_major) uniform Lens {
    mat4 transform;
    vec4 eye;
} lens;

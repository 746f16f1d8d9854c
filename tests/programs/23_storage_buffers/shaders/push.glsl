layout(push_constant) uniform Push {
    mat4 model;
    vec4 color;
    float roughness, metallic, cutoff;
    uint first, triangles;
} push;

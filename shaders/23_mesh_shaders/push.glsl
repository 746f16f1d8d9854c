layout(push_constant) uniform Push {
    mat4 model;
    vec4 color;
    float roughness;  // 0 is a mirror, 1 is chalk
    float metallic;
    float cutoff;  // an alpha below it is a hole, and any other is solid; negative to keep alpha
} push;

layout(set = 0, binding = 0) uniform View {
    mat4 to_clip;
    vec4 eye;
    vec4 mist;
} view;

layout(push_constant) uniform Part {
    mat3x4 rows;  // the model matrix's first three
    mat3 normals;
    vec4 color;
    float roughness;
    float metallic;
    float cutoff;
} part;

layout(push_constant) uniform Push {
    vec4 color;
    float roughness;  // 0 is a mirror, 1 is chalk
    float metallic;
    float cutoff;  // an alpha below it is a hole, and any other is solid; negative to keep alpha
    float normal_scale;
    vec3 emissive;
    float occlusion_strength;
    bool unlit;
    int node;
    bool mirrored;
    int first_joint;
    int influence_count;  // for each vertex; 0 if the part has no skin
    int first_target;
    int vertex_count;
    int target_count;
    int first_weight;
} push;

const int POSITION = 0, NORMAL = 3, TANGENT = 6;  // where each starts, in a target's nine floats

layout(set = 0, binding = 3, std430) readonly buffer Targets {
    float targets[];
};

layout(set = 0, binding = 4, std430) readonly buffer Weights {
    float weights[];
};

// Add each morph target's share to one attribute of this vertex.
vec3 morph(vec3 value, int start) {
    for (int i = 0; i < push.target_count; i++) {
        int at = 9 * (push.first_target + i * push.vertex_count + gl_VertexIndex) + start;
        vec3 shift = vec3(targets[at], targets[at + 1], targets[at + 2]);
        value += weights[push.first_weight + i] * shift;
    }
    return value;
}

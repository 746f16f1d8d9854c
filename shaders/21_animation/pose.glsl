layout(set = 0, binding = 1, std430) readonly buffer Matrices {
    mat4 matrices[];
};

struct Influence {
    int joint;
    float weight;
};

layout(set = 0, binding = 2, std430) readonly buffer Influences {
    Influence influences[];
};

// The matrix that takes this vertex to the world.
mat4 find_model() {
    mat4 model = push.influence_count == 0 ? matrices[push.node] : mat4(0.0);
    for (int i = 0; i < push.influence_count; i++) {
        Influence influence = influences[gl_VertexIndex * push.influence_count + i];
        model += influence.weight * matrices[push.first_joint + influence.joint];
    }
    return model;
}

layout(set = 0, binding = 0) uniform View {
    mat4 to_clip;
    vec4 eye;
    vec4 mist;
};

layout(binding = 0) uniform Frame {
    mat4 view;
    mat4 projection;
    vec4 fog;
} frame;

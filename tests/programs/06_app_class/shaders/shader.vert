#version 450

layout(location = 0) out vec3 fragColor;

vec2 positions[4] = vec2[](vec2(-0.8, 0.8), vec2(0.8, 0.8), vec2(-0.8, -0.8), vec2(0.8, -0.8));
vec3 colors[4] = vec3[](vec3(1, 1, 1), vec3(1, 0, 0), vec3(0, 1, 0), vec3(0, 0, 1));

void main() {
    gl_Position = vec4(positions[gl_VertexIndex], 0.0, 1.0);
    fragColor = colors[gl_VertexIndex];
}

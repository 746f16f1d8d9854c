#version 450

// One triangle that covers the whole target.
const vec2 corners[] = {{-1, -1}, {3, -1}, {-1, 3}};

void main() {
    gl_Position = vec4(corners[gl_VertexIndex], 0.0, 1.0);
}

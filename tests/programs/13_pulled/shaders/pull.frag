#version 450

layout(location = 0) flat in vec4 glow;
layout(location = 0) out vec4 o;

void main() { o = glow; }

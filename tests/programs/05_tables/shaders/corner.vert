#version 450

layout(location = 0) in vec2 place;
layout(location = 1) in vec4 paint;
layout(location = 0) out vec3 light;

void main() {
    gl_Position = vec4(place, 0, 1);
    light = paint.rgb;
}

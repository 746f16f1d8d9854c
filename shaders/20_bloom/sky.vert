#version 450

#include "camera.glsl"

const vec2 CORNERS[3] = {vec2(-1.0, -1.0), vec2(3.0, -1.0), vec2(-1.0, 3.0)};

layout(location = 0) out vec3 direction;

void main() {
    gl_Position = vec4(CORNERS[gl_VertexIndex], 0.0, 1.0);
    vec4 world = inverse(camera.world_to_clip) * gl_Position;
    direction = world.xyz / world.w - camera.eye;
}

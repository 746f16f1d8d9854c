#version 450
#include "city.glsl"

// One triangle that covers the whole target, as far away as anything can be.
const vec2 corners[] = {{-1, -1}, {-1, 3}, {3, -1}};

layout(location = 0) out vec3 direction;

void main() {
    gl_Position = vec4(corners[gl_VertexIndex], 1.0, 1.0);
    vec4 in_world = inverse(camera.world_to_clip) * gl_Position;
    direction = in_world.xyz / in_world.w - camera.eye;
}

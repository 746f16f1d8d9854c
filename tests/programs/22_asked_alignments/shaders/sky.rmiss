#version 460
#include "path.glsl"
#include "light.glsl"

layout(location = 0) rayPayloadInEXT Path path;

void main() {
    path.distance = 0.0;
    path.color = vec3(0.0);
    path.light = sky(gl_WorldRayDirectionEXT);
    if (path.sees_lamp) path.light += glow(gl_WorldRayDirectionEXT, LAMP_SHARPNESS);
    if (is_furnace) path.light = vec3(1.0);
    path.lamplight = vec3(0.0);
    path.tint = vec3(0.0);  // the path ends here
}

#version 460
#include "path.glsl"

layout(location = 0) rayPayloadInEXT Path path;

#include "color.glsl"
#include "surface.glsl"
#include "random.glsl"

void main() {
    path.distance = gl_HitTEXT;
    path.color = path.light = path.lamplight = vec3(0.0);
    path.sees_lamp = true;
    Surface surface = find_surface();
    vec3 incoming = gl_WorldRayDirectionEXT;
    vec3 bent = refract(incoming, surface.normal, surface.is_front ? 1.0 / PART.ior : PART.ior);

    float cosine = -dot(surface.normal, surface.is_front ? incoming : bent);  // on the air's side
    float shine = mix(0.04, 1.0, pow(clamp(1.0 - cosine, 0.0, 1.0), 5.0));
    bool is_mirrored = random(path.seed).x < shine || bent == vec3(0.0);
    path.tint = is_mirrored || is_furnace ? vec3(1.0) : PART.color.rgb;
    vec3 direction = is_mirrored ? reflect(incoming, surface.normal) : bent;
    leave(surface.position, is_mirrored ? surface.face : -surface.face, direction);
}

#version 460
#include "path.glsl"

layout(location = 0) rayPayloadInEXT Path path;

#include "color.glsl"
#include "surface.glsl"
#include "light.glsl"
#include "random.glsl"

void main() {
    path.distance = gl_HitTEXT;
    path.color = find_color().rgb;
    path.light = vec3(0.0);
    path.sees_lamp = false;
    Surface surface = find_surface();
    vec3 incoming = gl_WorldRayDirectionEXT;

    float grazing = pow(clamp(1.0 + dot(surface.normal, incoming), 0.0, 1.0), 5.0);
    float shine = mix(0.04, 1.0, grazing * (1.0 - PART.roughness));
    vec3 mirrored = mix(vec3(shine), path.color, PART.metallic);
    vec3 scattered = path.color * (1.0 - shine) * (1.0 - PART.metallic);
    vec3 mirror = reflect(incoming, surface.normal);
    float sharpness = 0.5 / pow(max(PART.roughness, 0.05), 4.0);

    path.lamplight = scattered * LAMP * max(dot(surface.normal, TO_LAMP), 0.0);
    path.lamplight += mirrored * glow(mirror, 1.0 / (1.0 / sharpness + 1.0 / LAMP_SHARPNESS));
    if (is_furnace) path.lamplight = vec3(0.0);

    float chance = length(mirrored) / max(length(mirrored) + length(scattered), 1e-6);
    bool is_mirrored = random(path.seed).x < chance;
    path.tint = is_mirrored ? mirrored / chance : scattered / (1.0 - chance);
    vec3 axis = is_mirrored ? mirror : surface.normal;
    vec3 direction = scatter(axis, is_mirrored ? sharpness : 1.0, random(path.seed));
    leave(surface.position, surface.face, direction);
}

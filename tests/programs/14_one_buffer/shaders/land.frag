#version 450
#include "world.glsl"
#include "dusk.glsl"

layout(location = 0) in vec3 towards;
layout(location = 0) out vec4 result;

void main() {
    vec3 ray = normalize(towards), reach = ray * view.eye.y / max(-ray.y, 0.01);
    vec2 p = view.eye.xz + reach.xz;
    vec2 street = abs(mod(p - 15.0 + vec2(90, 60), vec2(180, 120)) - vec2(90, 60));
    vec3 light = 0.01 + vec3(1.1, 0.45, 0.12) * exp(-min(street.x, street.y) / 6.0);
    if (abs(p.x - 330.0 - 260.0 * sin(p.y / 420.0)) < 75.0) {
        float ripple = sin(p.y / 4.0 + 2.0 * sin(p.x / 13.0) + 3.0 * sin(p.y / 17.0));
        light = 0.8 * sky(normalize(ray * vec3(1.0, -0.5 + 0.1 * ripple, 1.0)));
    }
    result = finish(light, reach) + vec4(vec3(smoothstep(0.99988, 0.99991, dot(ray, SUN))), 0.0);
}

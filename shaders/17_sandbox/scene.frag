#version 450

#include "show.glsl"
#include "inputs.glsl"
#include "sea.glsl"

void main() {
    show(shade(push.eye, find_ray()));
}

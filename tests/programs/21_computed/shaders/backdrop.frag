#version 450
#include "inputs.glsl"
layout(location = 0) in vec4 far;
layout(location = 0) out vec4 result;

void main() {
    result = vec4(for_screen(textureLod(around, flatten(normalize(far.xyz - eye * far.w)), 0).rgb), 1);
}

#version 450

layout(local_size_x = WIDTH) in;
layout(set = 0, binding = 3) buffer Floats { float x[]; } data;

void main() {
    uint at = gl_WorkGroupID.x * WIDTH + gl_LocalInvocationIndex;
    if (at >= data.x.length()) return;
    data.x[at] *= data.x[at];
}

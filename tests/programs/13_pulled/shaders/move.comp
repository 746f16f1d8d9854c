#version 450

layout(local_size_x = 128) in;
layout(binding = 0) buffer Floats { float f[]; };  // eight for each particle

void main() {
    uint at = 8 * gl_GlobalInvocationID.x;
    if (at >= f.length()) return;
    vec3 p = vec3(f[at], f[at + 1], f[at + 2]), v = vec3(f[at + 4], f[at + 5], f[at + 6]);
    v -= 0.004 * p / (dot(p, p) + 0.01);
    p += 0.004 * v;
    for (int axis = 0; axis < 3; axis++) {
        f[at + axis] = p[axis];
        f[at + 4 + axis] = v[axis];
    }
}

#version 450
layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer Source { float source[][40]; };
layout(binding = 1) writeonly buffer Result { float result[][24]; };
layout(binding = 2, row_major) readonly buffer Bones { float puff; mat4 bones[]; };

uint v = gl_GlobalInvocationID.x;
vec3 get(int i) { return vec3(source[v][i], source[v][i + 1], source[v][i + 2]); }
void put(int i, vec3 value) { for (int k = 0; k < 3; k++) result[v][i + k] = value[k]; }

void main() {
    if (v >= source.length()) return;
    mat4 m = mat4(0);
    for (int k = 0; k < 4; k++) m += source[v][28 + k] * bones[int(source[v][24 + k])];
    put(0, (m * vec4(get(0) + puff * get(32), 1)).xyz);
    put(9, normalize((get(9) + puff * get(35)) * inverse(mat3(m))));
    put(12, mat3(m) * get(12));
}

#version 450
#include "common.glsl"
layout(local_size_x = 8, local_size_y = 2, local_size_z = 6) in;
layout(binding = 0, rgba16f) uniform writeonly image2DArray faces;
layout(binding = 1) uniform sampler2D around;
layout(push_constant) uniform Level { float rough; };

void main() {
    ivec3 id = ivec3(gl_GlobalInvocationID);
    vec2 p = (2 * id.xy + 1.0) / imageSize(faces).x - 1;
    float s = 1 - 2 * (id.z % 2), a2 = pow(max(rough, 0.06), 4), total = 0;
    vec3 n = id.z < 2 ? vec3(s, -p.y, -s * p.x) : id.z < 4 ? vec3(p.x, s, s * p.y) : vec3(s * p.x, -p.y, s);
    n = normalize(n);
    vec3 x = normalize(vec3(n.z, 0, -n.x)), y = cross(n, x), sum = vec3(0);
    int count = int(256 * pow(rough, 1.5));
    for (int i = 0; i < count; i++) {
        float tilt = atan(sqrt(a2 * (i + 0.5) / (count - i - 0.5))), turn = 2.39996 * i;
        vec3 l = n * cos(2 * tilt) + (x * cos(turn) + y * sin(turn)) * sin(2 * tilt);
        float lod = log2(2 * inversesqrt(count * ggx(cos(tilt), a2)) * textureSize(around, 0).y / PI);
        float weight = max(cos(2 * tilt), 0);
        sum += weight * textureLod(around, flatten(l), lod).rgb;
        total += weight;
    }
    imageStore(faces, id, count == 0 ? textureLod(around, flatten(n), 0) : vec4(sum / total, 1));
}

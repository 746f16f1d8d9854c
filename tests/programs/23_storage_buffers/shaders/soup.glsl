#extension GL_EXT_mesh_shader : require
#include "camera.glsl"
#include "push.glsl"

// Twelve floats for each corner of each triangle. A meshlet is any 16 triangles in a row.
layout(set = 0, binding = 1) readonly buffer Soup { float floats[]; };
struct Note { uint start; uint meshlets[64]; };
taskPayloadSharedEXT Note note;

vec4 fetch(uint corner, uint at) {
    uint i = 12 * (push.first + corner) + at;
    return vec4(floats[i], floats[i + 1], floats[i + 2], floats[i + 3]);
}

#extension GL_EXT_buffer_reference : require
#extension GL_EXT_scalar_block_layout : require

struct Vertex { vec3 position; vec4 color; vec2 uv; vec3 normal; };
struct Meshlet {
    uint vertex_count, triangle_count;
    uint vertices[64];
    uint triangles[96];
    vec4 sphere;  // its centre, and its radius
    vec4 cone;  // its axis, and the sine of its angle
};

#define POINTER layout(buffer_reference, scalar, buffer_reference_align = 4) readonly buffer
POINTER Vertices { Vertex at[]; };
POINTER Meshlets { Meshlet at[]; };

layout(push_constant) uniform Push {
    mat4 model;
    vec4 color;
    layout(offset = 92) uint count;  // of the part's meshlets
    Meshlets meshlets;
    Vertices vertices;
    uint flags;
} push;

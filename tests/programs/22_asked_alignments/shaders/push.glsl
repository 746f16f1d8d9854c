#extension GL_EXT_buffer_reference : require
#extension GL_EXT_scalar_block_layout : require

struct Pixel { vec3 light; vec3 color; float distance; };
struct Vertex { vec3 position; vec4 color; vec2 uv; vec3 normal; };
struct Part {
    uint first_index, first_vertex, texture;
    vec4 color;
    float roughness, metallic, cutoff, ior;
};

#define POINTER layout(buffer_reference, scalar, buffer_reference_align = 4)
POINTER buffer Film { Pixel at[]; };
POINTER readonly buffer Vertices { Vertex at[]; };
POINTER readonly buffer Indices { uint at[]; };
POINTER readonly buffer Parts { Part at[]; };

layout(push_constant, scalar) uniform Push {
    Film film;
    ivec2 size;
    vec3 eye;
    mat3 lens;
    Vertices vertices;
    Indices indices;
    Parts parts;
    uint samples;  // that the film already has
    uint rays;  // the most in one path
    bool is_furnace;
};

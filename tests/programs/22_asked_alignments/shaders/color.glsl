#extension GL_EXT_nonuniform_qualifier : require

layout(binding = 1) uniform sampler2D textures[];
hitAttributeEXT vec2 weights;  // of the triangle's second and third corners

#define PART parts.at[gl_InstanceID]
#define INDEX(n) indices.at[PART.first_index + 3 * gl_PrimitiveID + n]
#define CORNER(n) vertices.at[PART.first_vertex + INDEX(n)]
#define BLEND(field) (a.field + weights.x * (b.field - a.field) + weights.y * (c.field - a.field))

vec4 find_color() {
    if (is_furnace) return vec4(1.0);
    Vertex a = CORNER(0), b = CORNER(1), c = CORNER(2);
    vec4 texel = textureLod(textures[nonuniformEXT(PART.texture)], BLEND(uv), 0.0);
    return PART.color * BLEND(color) * texel;
}

#extension GL_EXT_buffer_reference : require

struct House { vec3 base; uint mesh; vec3 size; uint facade; };

layout(buffer_reference) readonly buffer View { vec4 eye; vec4 planes[6]; mat4 to_clip; mat4 to_world; };
layout(buffer_reference) readonly buffer Houses { House house[]; };
layout(buffer_reference) readonly buffer Corners { vec4 corner[]; };
#ifdef CULLING
layout(buffer_reference, buffer_reference_align = 4) buffer Words { uint word[]; };
#else
layout(buffer_reference, buffer_reference_align = 4) readonly buffer Words { uint word[]; };
#endif

layout(push_constant) uniform World {
    uint total;
    Words kept;
    Words draws;
    Houses houses;
    Corners corners;
    View view;
};

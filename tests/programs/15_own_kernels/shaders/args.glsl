#extension GL_EXT_buffer_reference : require

layout(buffer_reference, buffer_reference_align = 4) buffer Array { float x[]; };
layout(push_constant) uniform Args { uint n; Array to; Array from; };

#define STRIDE (gl_NumWorkGroups.x * gl_WorkGroupSize.x)

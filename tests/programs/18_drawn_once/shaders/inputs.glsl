layout(push_constant) uniform Part { mat4 matrix; vec4 tint; float rough, metal, cutoff; };
layout(set = 0, binding = 0) uniform sampler2D skin;
layout(set = 1, binding = 0) uniform Frame { mat4 lens, sun; vec3 eye; float texel; vec3 haze; };
layout(set = 1, binding = 1) uniform sampler2DShadow depths;

layout(binding = 0) uniform sampler2D source;

layout(push_constant) uniform Push {
    float exposure;
    float share;  // how much this pass counts for, where it is blended
} push;

layout(location = 0) in vec2 uv;

layout(location = 0) out vec4 pixel;

layout(push_constant) uniform Push {
    vec3 right;
    vec3 up;
    vec3 back;
    vec3 eye;
    vec4 knobs;  // each from 0 to 1
    vec2 size;   // in pixels
    float time;  // in seconds
} push;

// The direction in which the eye looks through this pixel.
vec3 find_ray() {
    vec2 glass = (gl_FragCoord.xy - 0.5 * push.size) / min(push.size.x, push.size.y);
    return normalize(glass.x * push.right - glass.y * push.up - push.back);
}

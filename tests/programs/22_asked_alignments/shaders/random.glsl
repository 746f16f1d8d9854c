const float TAU = 6.2831853;

// Stir a number's bits, so that neighbouring numbers give unrelated results.
uint stir(uint bits) {
    bits = (bits ^ bits >> 16) * 0x7FEB352Du;
    bits = (bits ^ bits >> 15) * 0x846CA68Bu;
    return bits ^ bits >> 16;
}

// Two numbers from 0 to 1. Over a tile of 4 by 4 pixels, each call's pairs spread out evenly.
vec2 random(inout uint seed) {
    seed = stir(seed + 1);
    uint turn = 16 * samples + gl_LaunchIDEXT.y % 4 * 4 + gl_LaunchIDEXT.x % 4;
    uint n = bitfieldReverse(turn) + seed;  // shuffle the turns, in another way for each call
    n ^= n * 0x6C50B47Cu;
    n ^= n * 0xB82F1E52u;
    n ^= n * 0xC7AFE638u;
    uvec2 strides = uvec2(0xC13FA9A9u, 0x91E10DA5u);  // 0.755 and 0.570 of 2 to the 32nd
    return vec2(bitfieldReverse(n) * strides >> 8) / 16777216.0;
}

// A direction whose chance is in proportion to pow(its cosine with the axis, sharpness).
vec3 scatter(vec3 axis, float sharpness, vec2 dice) {
    float cosine = pow(1.0 - dice.x, 1.0 / (sharpness + 1.0));
    float sine = sqrt(max(1.0 - cosine * cosine, 0.0)), turn = TAU * dice.y;
    vec3 side = normalize(cross(axis, abs(axis.x) < 0.9 ? vec3(1, 0, 0) : vec3(0, 1, 0)));
    return cosine * axis + sine * (cos(turn) * side + sin(turn) * cross(axis, side));
}

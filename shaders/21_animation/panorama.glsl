// Where a direction of length 1 lies in a panorama: how far round it is, and how far down.
vec2 find_uv(vec3 direction) {
    float around = atan(direction.z, direction.x + 1e-9);  // atan(0, 0) is undefined
    float down = acos(clamp(direction.y, -1.0, 1.0));
    return vec2(0.5 + around / radians(360.0), down / radians(180.0));
}

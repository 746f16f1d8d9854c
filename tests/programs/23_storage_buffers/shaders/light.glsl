// A photographer's three lamps: key, fill and rim. Each direction points at its lamp.
const vec3 DIRECTIONS[3] = {
    normalize(vec3(-0.5, 0.6, 0.6)),
    normalize(vec3(0.9, 0.25, 0.45)),
    normalize(vec3(0.5, 0.5, -0.8))
};
const vec3 LAMPS[3] = {vec3(0.95, 0.85, 0.7), vec3(0.09, 0.11, 0.16), vec3(0.3, 0.36, 0.46)};

// The dim light of the room, from this direction: a warm floor and a cool ceiling.
vec3 room(vec3 direction) {
    return mix(vec3(0.2, 0.13, 0.09), vec3(0.13, 0.16, 0.22), 0.5 + 0.5 * direction.y);
}

// All the light that falls on a surface. A lamp gives less, the more the surface turns away.
vec3 diffuse(vec3 normal) {
    vec3 light = room(normal);
    for (int i = 0; i < 3; i++) {
        light += LAMPS[i] * max(dot(normal, DIRECTIONS[i]), 0.0);
    }
    return light;
}

// Return a normal of length 1, on the side that we see. A mesh with no normals has zeros.
vec3 find_normal(vec3 given, vec3 position) {
    vec3 of_triangle = cross(normalize(dFdy(position)), normalize(dFdx(position)));
    if (given == vec3(0.0)) {
        return normalize(of_triangle);
    }
    return normalize(gl_FrontFacing ? given : -given);
}

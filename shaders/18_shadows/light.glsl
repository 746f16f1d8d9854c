const vec3 LAMP = vec3(1.2, 1.05, 0.82);

// The dim light of the room, from this direction: a warm floor and a cool ceiling.
vec3 room(vec3 direction) {
    return mix(vec3(0.2, 0.13, 0.09), vec3(0.13, 0.16, 0.22), 0.5 + 0.5 * direction.y);
}

// All the light that falls on a surface. A lamp gives less, the more the surface turns away.
vec3 diffuse(vec3 normal, vec3 lamp) {
    return room(normal) + lamp * max(dot(normal, camera.to_lamp), 0.0);
}

// Return a normal of length 1, on the side that we see. A mesh with no normals has zeros.
vec3 find_normal(vec3 given, vec3 position) {
    vec3 of_triangle = cross(normalize(dFdy(position)), normalize(dFdx(position)));
    if (given == vec3(0.0)) {
        return normalize(of_triangle);
    }
    return normalize(gl_FrontFacing ? given : -given);
}

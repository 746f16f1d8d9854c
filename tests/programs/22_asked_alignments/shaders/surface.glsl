struct Surface {
    vec3 position;
    vec3 face, normal;  // the triangle's own normal and the smooth one, both on the ray's side
    bool is_front;
};

Surface find_surface() {
    Vertex a = CORNER(0), b = CORNER(1), c = CORNER(2);
    mat3 for_normals = transpose(mat3(gl_WorldToObjectEXT));
    vec3 face = cross(normalize(b.position - a.position), normalize(c.position - a.position));
    face = normalize(for_normals * face);
    bool is_front = dot(face, gl_WorldRayDirectionEXT) < 0.0;
    if (!is_front) face = -face;
    vec3 normal = for_normals * BLEND(normal) * (is_front ? 1.0 : -1.0);
    normal = dot(normal, gl_WorldRayDirectionEXT) < 0.0 ? normalize(normal) : face;
    return Surface(gl_ObjectToWorldEXT * vec4(BLEND(position), 1.0), face, normal, is_front);
}

// Start the next ray just off the surface, on the side that `away` points to, and keep it there.
void leave(vec3 position, vec3 away, vec3 direction) {
    path.origin = position + 0.0001 * away;
    path.direction = dot(direction, away) > 0.0 ? direction : reflect(direction, away);
}

const float PI = 3.14159265;
const vec3 GLAZE = vec3(0.04);  // what anything but a metal mirrors, seen head on

struct Surface {
    vec3 base;
    float metallic;
    float roughness;
    vec3 normal;
};

// glTF's alpha, squared. At 0 the formulas would divide by zero.
float find_spread(float roughness) {
    return pow(max(roughness, 0.06), 4.0);
}

// D: how thickly the facets crowd round a direction that has this cosine to the normal.
float distribution(float n_h, float spread) {
    float away = 1.0 - n_h * n_h * (1.0 - spread);
    return spread / (PI * away * away);
}

// The share of the facets that both the lamp and the eye can see, over 4 * n_l * n_v.
float visibility(float n_l, float n_v, float spread) {
    float lamp = sqrt(mix(n_l * n_l, 1.0, spread)), eye = sqrt(mix(n_v * n_v, 1.0, spread));
    return 0.5 / (n_v * lamp + n_l * eye);
}

// F: the share that a facet mirrors. It rises to all of the light, as that comes to graze it.
vec3 fresnel(vec3 head_on, float v_h) {
    return mix(head_on, vec3(1.0), pow(1.0 - clamp(v_h, 0.0, 1.0), 5.0));
}

// How bright a surface looks, for each unit of a lamp's light.
vec3 shade_lamp(Surface surface, vec3 to_eye, vec3 to_lamp) {
    vec3 halfway = normalize(to_lamp + to_eye);
    float n_l = max(dot(surface.normal, to_lamp), 0.0);
    float n_v = max(dot(surface.normal, to_eye), 0.001);
    float n_h = clamp(dot(surface.normal, halfway), 0.0, 1.0);
    float v_h = dot(to_eye, halfway);
    float spread = find_spread(surface.roughness);
    vec3 diffuse = surface.base / PI;
    vec3 specular = vec3(distribution(n_h, spread) * visibility(n_l, n_v, spread));
    vec3 paint = mix(diffuse, specular, fresnel(GLAZE, v_h));
    vec3 metal = specular * fresnel(surface.base, v_h);
    return mix(paint, metal, surface.metallic) * n_l;
}

#version 450
#include "inputs.glsl"
layout(location = 0) in Point point;
layout(location = 0) out vec4 result;

vec3 light(vec3 base) {
    float side = gl_FrontFacing ? 1 : -1;
    vec3 facet = side * cross(normalize(dFdy(point.world)), normalize(dFdx(point.world)));
    vec3 g = normalize(point.normal == vec3(0) ? facet : point.normal);
    vec3 b = normalize(cross(g, point.tangent.xyz));
    vec3 lean = (2 * texture(bump_map, point.more[1]).xyz - 1) * vec3(bumps, bumps * point.tangent.w, 1);
    vec3 n = side * normalize(lean.x * cross(b, g) + lean.y * b + lean.z * g);
    vec3 v = normalize(eye - point.world), h = normalize(v + L);
    vec2 finish = texture(finish_map, point.more[0]).gb * vec2(rough, metal);
    float a2 = pow(max(finish.x, 0.06), 4), nl = max(dot(n, L), 0), nv = clamp(dot(n, v), 0.001, 1);
    float shine = ggx(clamp(dot(n, h), 0, 1), a2) / 2;
    shine /= nv * sqrt(a2 + (1 - a2) * nl * nl) + nl * sqrt(a2 + (1 - a2) * nv * nv);
    float edge = pow(1 - clamp(dot(v, h), 0, 1), 5), open = 0;
    vec3 f = mix(mix(vec3(0.04), base, finish.y), vec3(1), edge);
    vec3 direct = f * shine + 0.96 * (1 - edge) * (1 - finish.y) * base / PI;
    vec3 spot = (sun * vec4(point.world + 1.5 * texel * side * g, 1)).xyz;
    for (int i = 0; i < 9; i++) {
        vec2 at = (spot.xy + 1) / 2 + vec2(i % 3 - 1, i / 3 - 1) / 1024;
        open += texture(depths, vec3(at, min(spot.z, 1))) / 9;
    }
    vec2 e = textureLod(shares, (31 * vec2(nv, finish.x) + 0.5) / 32, 0).xy;
    vec4 f0 = vec4(base, 0.04), kept = (e.x + f0 * (e.y - e.x)) / (1 - f0 * (1 - e.y));
    float top = textureQueryLevels(cube) - 1;
    vec3 sky = textureLod(cube, reflect(-v, n), finish.x * top).rgb * mix(kept.aaa, kept.rgb, finish.y);
    sky += textureLod(cube, n, top).rgb * base * (1 - kept.a) * (1 - finish.y);
    sky *= 1 + occlusion * (texture(shade_map, point.more[2]).r - 1);
    return direct * beam * nl * open + sky + glow * texture(glow_map, point.more[3]).rgb;
}

void main() {
    vec4 base = point.color * texture(color_map, point.uv);
    vec3 c = for_screen(unlit > 0 ? base.rgb : light(clamp(base.rgb, 0, 1)));
#if GLASS
    result = vec4(c, 1) * base.a;
#else
    if (base.a < (cutoff < 0 ? 0.99 : cutoff)) discard;
    result = vec4(c, 1);
#endif
}

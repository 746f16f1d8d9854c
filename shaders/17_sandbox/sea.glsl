// Mirror balls over the sea. The knobs are the sun's height, the waves, the clouds and the balls.

// From 0 to 1, and as good as random, for each whole-numbered point.
float scramble(vec2 point) {
    vec2 mixed = 17.0 * fract(point * 0.3183 + vec2(0.11, 0.17));
    return fract(mixed.x * mixed.y * (mixed.x + mixed.y));
}

// Smooth hills, one unit wide, with smaller and smaller hills on top.
float billow(vec2 point) {
    float sum = 0.0;
    for (float height = 0.5; height > 0.02; height *= 0.5) {
        vec2 cell = floor(point), part = smoothstep(0.0, 1.0, point - cell);
        float near = mix(scramble(cell), scramble(cell + vec2(1, 0)), part.x);
        float far = mix(scramble(cell + vec2(0, 1)), scramble(cell + 1.0), part.x);
        sum += height * mix(near, far, part.y);
        point = mat2(1.7, 1.2, -1.2, 1.7) * point;
    }
    return sum;
}

vec3 sky(vec3 ray) {
    float day = push.knobs.x * push.knobs.x, height = abs(ray.y);
    vec3 sun = normalize(vec3(0.3, 0.7 * day - 0.01, -1.0));
    float away = max(1.0 - dot(ray, sun), 0.0);  // 0 at the sun, and 2 opposite it
    vec3 glow = mix(vec3(1.5, 0.32, 0.05), vec3(1.0, 0.95, 0.8), day);
    vec3 low = mix(mix(vec3(0.4, 0.13, 0.22), vec3(0.6, 0.8, 1.1), day), glow, exp(-3.0 * away));
    vec3 high = mix(vec3(0.006, 0.03, 0.13), vec3(0.06, 0.25, 0.9), day);
    vec3 light = mix(high, low, exp(-8.0 * height));
    light += glow * (0.012 / (away + 0.006) + 40.0 * (1.0 - smoothstep(0.0002, 0.0004, away)));
    float cloud = billow(ray.xz / (height + 0.1) * vec2(0.7, 1.3) + 0.03 * push.time + 4.0);
    cloud = smoothstep(0.0, 0.35, cloud - 0.75 + 0.6 * push.knobs.z);
    vec3 lit = low * 0.7 + glow * (0.12 + 0.05 / (away + 0.04));
    vec3 dark = mix(vec3(0.05, 0.025, 0.06), vec3(0.7), day);  // where it is too thick to shine
    return mix(light, mix(lit, dark, cloud), sqrt(cloud) * smoothstep(0.0, 0.12, height));
}

// The water is flat. We only tilt the direction that it faces, as a sum of waves would.
vec3 face_of_water(vec2 point, float reach) {
    vec2 slope = vec2(0.0), way = vec2(0.3, 0.95);
    for (float crests = 0.9; crests < 30.0; crests *= 1.38) {
        float phase = dot(way, point + 2.0 * slope) * crests + 1.3 * sqrt(crests) * push.time;
        slope += way * cos(phase) * 0.07 * push.knobs.y / (1.0 + 0.004 * reach * crests);
        way = mat2(-0.74, 0.67, -0.67, -0.74) * way;
    }
    return normalize(vec3(-slope.x, 1.0, -slope.y));
}

const vec3 balls[] = {{-0.5, 1.6, 0.0}, {6.2, 1.7, -6.0}, {3.9, 1.6, -18.0}, {-7.5, 1.3, -10.0}};

// Follow the ray from mirror to mirror, until it leaves for the sky.
vec3 shade(vec3 eye, vec3 ray) {
    vec3 light = vec3(0.0), kept = vec3(1.0);
    for (int bounce = 0; bounce < 4; bounce++) {
        float reach = ray.y * eye.y < 0.0 ? min(-eye.y / ray.y, 1e4) : 1e9;  // to the water
        vec3 face = vec3(0.0);
        for (int ball = 0; ball < balls.length(); ball++) {
            float radius = 2.0 * push.knobs.w, bob = 0.15 * sin(push.time + 2.0 * ball);
            vec3 to = balls[ball] + vec3(0.0, bob, 0.0) - eye;
            float along = dot(to, ray), inside = radius * radius - dot(to, to) + along * along;
            float hit = along - sqrt(max(inside, 0.0));
            if (inside > 0.0 && hit > 0.001 && hit < reach) {
                reach = hit;
                face = normalize(hit * ray - to);
            }
        }
        if (reach == 1e9) {
            break;
        }
        eye += reach * ray;
        if (face == vec3(0.0)) {  // water, which mirrors most at a slant
            eye.y = 0.0;  // exactly, or the ray might hit the water again
            face = face_of_water(eye.xz, reach);
            float mirrored = 0.06 + 0.9 * pow(max(1.0 - abs(dot(ray, face)), 0.0), 4.0);
            vec3 deep = vec3(0.003, 0.02, 0.035) * (0.3 + 2.0 * push.knobs.x);
            light += kept * (1.0 - mirrored) * deep;
            kept *= mirrored;
            ray = reflect(ray, face);
            ray.y = abs(ray.y);
        } else {
            kept *= vec3(0.95, 0.88, 0.8);
            ray = reflect(ray, face);
        }
    }
    return 1.0 - exp(-1.4 * (light + kept * sky(ray)));  // from 0 to infinity, into 0 to 1
}

#version 450

layout(local_size_x = 64) in;

struct Star { vec3 place; float light; vec3 speed; uint kind; };
layout(binding = 0) readonly buffer Old { Star old[]; };
layout(binding = 1) writeonly buffer New { Star new[]; };

void main() {
    uint me = gl_GlobalInvocationID.x;
    if (me >= old.length()) return;
    Star star = old[me];
    star.speed -= 0.004 * star.place / (dot(star.place, star.place) + 0.01);
    star.place += 0.004 * star.speed;
    new[me] = star;
}

layout(local_size_x = 64) in;
layout(std430, binding = 0) readonly buffer Old { uint old[]; };
layout(std430, binding = 1) writeonly buffer New { uint new[]; };

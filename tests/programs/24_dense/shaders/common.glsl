#extension GL_EXT_buffer_reference : require
layout(buffer_reference, std430, buffer_reference_align = 4) buffer Data { float v[]; };
layout(push_constant) uniform Sizes { Data x; Data y; Data z; uint m; uint k; uint n; uint op; };

float get_x(uint r, uint c) { return r < m && c < k ? x.v[r * k + c] : 0.0; }
float get_y(uint r, uint c) { return r < k && c < n ? y.v[r * n + c] : 0.0; }

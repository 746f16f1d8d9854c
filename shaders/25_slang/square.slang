[vk::binding(0)] RWStructuredBuffer<uint> values;

[shader("compute")]
[numthreads(64, 1, 1)]
void square(uint3 id : SV_DispatchThreadID) {
    // There may be fewer invocations than values, so each takes every stride-th one.
    uint stride = WorkgroupCount().x * WorkgroupSize().x;
    for (uint i = id.x; i < values.getCount(); i += stride) {
        values[i] = values[i] * values[i];
    }
}

import brushes;
import shapes;

[vk::binding(0)] RWStructuredBuffer<float4> totals;
[vk::binding(1)] StructuredBuffer<float2> points;
[vk::binding(2)] StructuredBuffer<Shape> shapes;

[shader("compute")]
[numthreads(64, 1, 1)]
void draw(uint3 id : SV_DispatchThreadID) {
    if (id.x >= points.getCount()) {
        return;
    }
    float2 point = points[id.x];
    float4 total = float4(0.0, 0.0, 0.0, 1e-6);  // the canvas: black, and almost weightless
    for (uint i = 0; i < shapes.getCount(); i++) {
        total += paint<BRUSH>(shapes[i], point);
    }
    totals[id.x] = total;
}

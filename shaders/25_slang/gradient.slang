import brushes;
import shapes;

struct Sample {
    float2 point;
    float3 wanted;
}

[vk::binding(0)] RWStructuredBuffer<Shape.Differential> gradients;
[vk::binding(1)] StructuredBuffer<Sample> samples;
[vk::binding(2)] StructuredBuffer<Shape> shapes;
[vk::binding(3)] StructuredBuffer<float4> totals;

[Differentiable] float loss(float4 total, no_diff float3 wanted) {
    float3 miss = total.rgb / total.a - wanted;
    return dot(miss, miss);
}

[shader("compute")]
[numthreads(64, 1, 1)]
void find_gradient(uint3 id : SV_DispatchThreadID) {
    if (id.x >= shapes.getCount()) {
        return;
    }
    Shape own = shapes[id.x];
    var sum = Shape.dzero();
    for (uint i = 0; i < samples.getCount(); i++) {
        var total = diffPair(totals[i]);
        bwd_diff(loss)(total, samples[i].wanted, 1.0);  // from the loss back to the total
        var shape = diffPair(own);
        bwd_diff(paint<BRUSH>)(shape, samples[i].point, total.d);  // and on to this shape
        sum = Shape.dadd(sum, shape.d);
    }
    gradients[id.x] = sum;
}

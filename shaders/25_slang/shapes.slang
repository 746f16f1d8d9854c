module shapes;

import brushes;

public struct Shape : IDifferentiable {
    row_major float2x2 squeeze;
    float2 center;
    float3 color;
}

// What one shape adds at one point: its colour times its weight, and the weight.
[Differentiable] public float4 paint<Brush : IBrush>(Shape shape, no_diff float2 point) {
    float2 offset = mul(shape.squeeze, point - shape.center);
    float weight = exp(-Brush.remoteness(offset));
    return float4(shape.color * weight, weight);
}

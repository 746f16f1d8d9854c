// Round blobs of six plain floats, by forward mode. PASS chooses the entry point.
[vk::binding(0)] RWStructuredBuffer<float> blobs;  // x, y, sharpness, red, green, blue
[vk::binding(1)] RWStructuredBuffer<float4> pixels;  // x, y, and nothing; then the wanted colour
[vk::binding(2)] RWStructuredBuffer<float4> drawn;  // the colour, and the sum of the weights
[vk::binding(3)] RWStructuredBuffer<float> slopes;

[Differentiable] float4 splat(float3 place, float3 color, no_diff float2 at) {
    float2 away = (at - place.xy) * place.z;
    return float4(color, 1.0) * exp(-dot(away, away));
}

float3 three(uint at) { return float3(blobs[at], blobs[at + 1], blobs[at + 2]); }

[shader("compute")] [numthreads(32, 1, 1)]
void run(uint i : SV_DispatchThreadID) {
#if PASS == 0
    if (i < slopes.getCount()) slopes[i] = slopes[i] * slopes[i];
#elif PASS == 1
    if (i >= drawn.getCount()) return;
    float4 sum = float4(0, 0, 0, 1e-9);
    for (uint b = 0; b < blobs.getCount(); b += 6) sum += splat(three(b), three(b + 3), pixels[2 * i].xy);
    drawn[i] = float4(sum.rgb / sum.a, sum.a);
#else
    if (i >= slopes.getCount()) return;
    uint b = i / 6 * 6;
    let place = diffPair(three(b), float3(uint3(b, b + 1, b + 2) == i));
    let color = diffPair(three(b + 3), float3(uint3(b + 3, b + 4, b + 5) == i));
    float slope = 0;
    for (uint p = 0; p < drawn.getCount(); p++) {
        float4 change = fwd_diff(splat)(place, color, pixels[2 * p].xy).d, now = drawn[p];
        slope += dot(now.rgb - pixels[2 * p + 1].rgb, change.rgb - now.rgb * change.a) / now.a;
    }
    slopes[i] = slope;
#endif
}

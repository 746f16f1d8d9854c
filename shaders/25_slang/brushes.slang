module brushes;

public interface IBrush {
    // 0 at the shape's centre, and larger the farther out `offset` is.
    [Differentiable] static float remoteness(float2 offset);
}

public struct Round : IBrush {
    [Differentiable] public static float remoteness(float2 offset) {
        return dot(offset, offset);
    }
}

public struct Box : IBrush {
    [Differentiable] public static float remoteness(float2 offset) {
        float2 squared = offset * offset;
        return dot(squared, squared) / 12.0;
    }
}

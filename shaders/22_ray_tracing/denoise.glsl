// A pixel's light, averaged with that of its neighbours on the same surface.
vec3 denoise(ivec2 place) {
    Pixel own = film.at[place.y * size.x + place.x];
    vec3 sum = vec3(0.0);
    float total = 0.0, narrowness = 0.04 * samples;
    for (int y = max(place.y - 3, 0); y <= min(place.y + 3, size.y - 1); y++) {
        for (int x = max(place.x - 3, 0); x <= min(place.x + 3, size.x - 1); x++) {
            Pixel other = film.at[y * size.x + x];
            vec2 apart = ivec2(x, y) - place;
            float gap = 60.0 * (other.distance - own.distance) / max(own.distance, 0.001);
            float weight = exp(-narrowness * dot(apart, apart) - gap * gap);
            weight /= 1.0 + other.light.g;  // green stands for the brightness
            sum += weight * other.light / (other.color + 0.05);
            total += weight;
        }
    }
    return sum / total * (own.color + 0.05);
}

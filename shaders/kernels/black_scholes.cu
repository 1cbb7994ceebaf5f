// Prices European options, with exact division and square root beside the approximate exponential and logarithm.
// run: --grid 2 --block 128 out:f32[400] in:{f32 random(200 5 30)} in:{f32 random(200 1 60)} in:{f32 random(200 0.25 10)} f32:0.02 f32:0.3 s32:200
// expect: reference abs=2e-4

#ifndef HOST_REFERENCE

// Abramowitz and Stegun, formula 26.2.17.
static __device__ float normal_distribution(float d)
{
    float k = 1 / (1 + 0.2316419f * fabsf(d));
    float series =
        k * (0.31938153f + k * (-0.356563782f + k * (1.781477937f + k * (-1.821255978f + k * 1.330274429f))));
    float tail = 0.39894228f * __expf(-0.5f * d * d) * series;
    return d > 0 ? 1 - tail : tail;
}

__global__ void black_scholes(float2 *prices, const float *spot, const float *strike, const float *years, float rate,
                              float volatility, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n)
        return;
    float spread = volatility * sqrtf(years[i]);
    float d = (__logf(spot[i] / strike[i]) + (rate + 0.5f * volatility * volatility) * years[i]) / spread;
    float discounted = strike[i] * __expf(-rate * years[i]);
    float call = spot[i] * normal_distribution(d) - discounted * normal_distribution(d - spread);
    prices[i] = make_float2(call, call - spot[i] + discounted);
}

#else

static void black_scholes(float2 *prices, const float *spot, const float *strike, const float *years, float rate,
                          float volatility, int n)
{
    auto normal = [](double d) { return erfc(-d / M_SQRT2) / 2; };
    for (int i = 0; i < n; i++) {
        double discounted = strike[i] * exp(-(double)rate * years[i]);
        double spread = volatility * sqrt((double)years[i]);
        double high = log(spot[i] / discounted) / spread + spread / 2, low = high - spread;
        prices[i].x = spot[i] * normal(high) - discounted * normal(low);
        prices[i].y = discounted * normal(-low) - spot[i] * normal(-high);
    }
}
REFERENCE(black_scholes)

#endif

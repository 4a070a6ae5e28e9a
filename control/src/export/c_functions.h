AUV_POLICY_FUNCTION float auv_policy_max(float a, float b) { return a > b ? a : b; }

AUV_POLICY_FUNCTION float auv_policy_min(float a, float b) { return a < b ? a : b; }

/* It tests the bits, because -ffast-math drops any test of the number. */
AUV_POLICY_FUNCTION float auv_policy_unless_nan(const float *number, float other) {
    uint32_t bits = 0;
    for (unsigned i = 0; i < sizeof bits; i++) ((unsigned char *)&bits)[i] = ((const unsigned char *)number)[i];
    return (bits & 0x7fffffffu) > 0x7f800000u ? other : *number;
}

/* A bare processor may have no maths library, so the next three are worked out here, to about a float's last digit. */
AUV_POLICY_FUNCTION float auv_policy_tanh(float x) {
    /* Beyond 10, tanh is 1 in a float. With 2|x| = n ln 2 + r, the series gives exp(r) - 1. */
    const float twice = 2.0f * auv_policy_min(auv_policy_max(x, -x), 10.0f);
    const int n = (int)(twice * 1.44269504f + 0.5f);
    const float r = twice - (float)n * 0.693359375f + (float)n * 2.12194440e-4f;
    const float tail = 1.0f / 24.0f + r * (1.0f / 120.0f + r * (1.0f / 720.0f + r * (1.0f / 5040.0f)));
    const float series = r + r * r * (0.5f + r * (1.0f / 6.0f + r * tail));
    const float power = (float)((uint32_t)1 << n);
    const float growth = power * series + (power - 1.0f);
    const float size = growth / (growth + 2.0f);
    return x < 0.0f ? -size : size;
}

AUV_POLICY_FUNCTION float auv_policy_sigmoid(float x) { return 0.5f + 0.5f * auv_policy_tanh(0.5f * x); }

AUV_POLICY_FUNCTION float auv_policy_asinh(float x) {
    /* asinh(a) = ln(a + root), where Newton's method finds root = sqrt(1 + a a). The limit keeps a a finite. */
    const float a = auv_policy_min(auv_policy_max(x, -x), 1e18f);
    float root = auv_policy_max(a, 1.0f) + 0.41f * auv_policy_min(a, 1.0f);
    for (int i = 0; i < 3; i++) root = 0.5f * (root + (1.0f + a * a) / root);
    /* ln(u) = n ln 2 + 2 atanh(z), where u is halved n times and then z = (u - 1) / (u + 1) is small. */
    float u = a + root;
    int n = 0;
    for (; u > 1.41421356f; n++) u *= 0.5f;
    const float z = n > 0 ? (u - 1.0f) / (u + 1.0f) : a / (1.0f + root);
    const float zz = z * z;
    const float series = 1.0f + zz * (1.0f / 3.0f + zz * (0.2f + zz * (1.0f / 7.0f + zz * (1.0f / 9.0f))));
    const float size = (float)n * 0.693147181f + 2.0f * z * series;
    return x < 0.0f ? -size : size;
}

/* `weight` has a row of `inputs` numbers for each output. */
AUV_POLICY_FUNCTION void auv_policy_dense(const float *weight, const float *bias, const float *input, int inputs,
                                          float *output, int outputs) {
    for (int row = 0; row < outputs; row++) {
        float sum = bias[row];
        for (int i = 0; i < inputs; i++) sum += *weight++ * input[i];
        output[row] = sum;
    }
}

AUV_POLICY_FUNCTION int auv_policy_largest(const float *numbers, int count) {
    int best = 0;
    for (int i = 1; i < count; i++) best = numbers[i] > numbers[best] ? i : best;
    return best;
}

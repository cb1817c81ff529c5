/* A chain of oscillators. Each has a speed, an amplitude, an offset, the strength of its link to the
 * next, and the lead that the link draws the next towards. The state is the phases. */
{{ table("oscillators", oscillators) }}
static float state[BRAIN_MOTORS];

static void think(const float *inputs, float *motors) {
    float behind = 0;
    (void)inputs;
    for (int i = 0; i < BRAIN_MOTORS; i++) {
        const float *own = oscillators[i];
        float pull = 0;
        if (i < BRAIN_MOTORS - 1) pull = own[3] * sinf(state[(i + 1) % BRAIN_MOTORS] - state[i] - own[4]);
        state[i] += own[0] + pull - behind;
        state[i] -= 6.28318531f * floorf(state[i] * 0.159154943f);
        motors[i] = own[1] * sinf(state[i]) + own[2];
        behind = pull;
    }
}

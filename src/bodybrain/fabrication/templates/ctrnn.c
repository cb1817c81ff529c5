/* A continuous-time network, by Euler steps. The state is the potentials. A row starts with its bias. */
#define UNITS {{ rates | length }}
{{ table("weights", weights) }}
{{ table("rates", rates) }}
static float state[UNITS];

static void think(const float *inputs, float *motors) {
    static float fired[UNITS];
    for (int i = 0; i < UNITS; i++) fired[i] = sigmoid(state[i] + weights[i][0]);
    for (int i = 0; i < UNITS; i++) {
        float drive = dot(weights[i] + 1, inputs, BRAIN_SENSORS) + dot(weights[i] + 1 + BRAIN_SENSORS, fired, UNITS);
        state[i] += rates[i] * (drive - state[i]);
    }
    for (int i = 0, unit = UNITS - BRAIN_MOTORS; unit < UNITS; i++, unit++)
        motors[i] = tanhf(0.5f * (state[unit] + weights[unit][0]));
}

/* The clock's sine, ahead by a share of a cycle for each motor. It keeps no state. */
{{ table("cycles", cycles) }}
static float state[1];

static void think(const float *inputs, float *motors) {
    for (int i = 0; i < BRAIN_MOTORS; i++)
        motors[i] = inputs[{{ clock[0] }}] * cosf(6.28318531f * cycles[i]) + inputs[{{ clock[1] }}] * sinf(6.28318531f * cycles[i]);
}

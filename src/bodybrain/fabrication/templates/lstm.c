/* Memory cells, with rows for their forget, input and output gates and their candidates. A row starts
 * with its bias. The state is the outputs, and then the cells. */
#define UNITS {{ cell_weights | length }}
{{ table("cell_weights", cell_weights) }}
{{ table("motor_weights", motor_weights) }}
static float state[2 * UNITS];

static void think(const float *inputs, float *motors) {
    static float fired[UNITS];
    for (int i = 0; i < UNITS; i++) {
        float drives[4], *cell = state + UNITS + i;
        for (int gate = 0; gate < 4; gate++) {
            const float *row = cell_weights[i][gate];
            drives[gate] = row[0] + dot(row + 1, inputs, BRAIN_SENSORS) + dot(row + 1 + BRAIN_SENSORS, state, UNITS);
        }
        *cell = sigmoid(drives[0] + 1) * *cell + sigmoid(drives[1]) * tanhf(drives[3]);
        fired[i] = sigmoid(drives[2]) * tanhf(*cell);
    }
    for (int i = 0; i < UNITS; i++) state[i] = fired[i];
    for (int i = 0; i < BRAIN_MOTORS; i++)
        motors[i] = tanhf(motor_weights[i][0] + dot(motor_weights[i] + 1, state, UNITS));
}

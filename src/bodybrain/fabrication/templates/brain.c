/* A brain evolved with bodybrain. It is C99, and needs only <math.h>.
 *
 *     brain_reset();                  at the start of each episode
 *     brain_act(sensors, motors);     once every BRAIN_STEP_S seconds
 *
 * Give one raw reading for each of brain_sensors, and get one command for each of brain_motors.
 */

#include <math.h>

#define BRAIN_SENSORS {{ sensors | length }}
#define BRAIN_MOTORS {{ motors | length }}
#define BRAIN_STEP_S {{ step_s | real }}

void brain_reset(void);
void brain_act(const float sensors[BRAIN_SENSORS], float motors[BRAIN_MOTORS]);

/* Each port's name, and what its number is. */
{% for kind, ports in (("sensors", sensors), ("motors", motors)) %}
const char *const brain_{{ kind }}[BRAIN_{{ kind | upper }}][2] = {
{% for port in ports %}
    { {{- port.name | text }}, {{ port.meaning | text -}} },
{% endfor %}
};
{% endfor %}

static inline float dot(const float *a, const float *b, int count) {
    float sum = 0;
    for (int i = 0; i < count; i++) sum += a[i] * b[i];
    return sum;
}

static inline float sigmoid(float drive) { return 0.5f + 0.5f * tanhf(0.5f * drive); }

{% include network %}

{% if scale %}
{{ table("mean", scale.mean) }}
{{ table("deviation", scale.deviation) }}

{% endif %}
void brain_reset(void) {
    for (unsigned i = 0; i < sizeof state / sizeof state[0]; i++) state[i] = 0;
}

void brain_act(const float sensors[BRAIN_SENSORS], float motors[BRAIN_MOTORS]) {
{% if scale %}
    static float inputs[BRAIN_SENSORS];
    for (int i = 0; i < BRAIN_SENSORS; i++)
        inputs[i] = fminf(fmaxf((sensors[i] - mean[i]) / deviation[i], -{{ limit | real }}), {{ limit | real }});
    think(inputs, motors);
{% else %}
    think(sensors, motors);
{% endif %}
}

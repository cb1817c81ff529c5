/* Layers that update in turn. The state is the inputs, and then the units. A row starts with its bias. */
{% set layers = [layer1_weights] + ([layer2_weights] if spans | length > 1 else []) %}
{% set units = layers | map("length") | sum %}
{% for layer in layers %}
{{ table("weights%d" % loop.index0, layer) }}
{% endfor %}
static float state[BRAIN_SENSORS + {{ units }}];

static void think(const float *inputs, float *motors) {
    static float fired[{{ units }}];
    for (int i = 0; i < BRAIN_SENSORS; i++) state[i] = inputs[i];
{% for layer in layers %}
{% set own, (start, count) = "weights%d[i]" % loop.index0, spans[loop.index0] %}
    for (int i = 0; i < {{ layer | length }}; i++)
        fired[i] = {{ "sigmoid" if logistic else "tanhf" }}({{ own }}[0] + dot({{ own }} + 1, state + {{ start }}, {{ count }}));
    for (int i = 0; i < {{ layer | length }}; i++) state[BRAIN_SENSORS + {{ 0 if loop.first else layers[0] | length }} + i] = fired[i];
{% endfor %}
    for (int i = 0; i < BRAIN_MOTORS; i++) motors[i] = {{ "2 * fired[i + %d] - 1" % (layers[-1] | length - motors | length) if logistic else "fired[i + %d]" % (layers[-1] | length - motors | length) }};
}

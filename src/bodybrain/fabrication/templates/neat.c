/* Tanh units in order, each with links from inputs and earlier units. The state is their values. */
static float state[{{ units | length }}];

static void think(const float *inputs, float *motors) {
    (void)inputs;
{% for bias, links in units %}
    state[{{ loop.index0 }}] = tanhf(2.5f * ({{ bias | real }}{% for source, weight in links %} + {{ weight | real }} * {{ "inputs[%d]" % source if source < sensors | length else "state[%d]" % (source - sensors | length) }}{% endfor %}));
{% endfor %}
    for (int i = 0; i < BRAIN_MOTORS; i++) motors[i] = state[{{ units | length }} - BRAIN_MOTORS + i];
}

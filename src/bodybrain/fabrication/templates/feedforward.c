/* Layers of tanh units, and a linear output. */
{% for layer in weights %}
{{ table("weights%d" % loop.index0, layer) }}
{{ table("biases%d" % loop.index0, biases[loop.index0]) }}
{% endfor %}
static float state[{{ 1 + biases[:-1] | map("length") | sum }}];

static void think(const float *inputs, float *motors) {
{% for layer in weights %}
{% set first = biases[:loop.index0] | map("length") | sum %}
{% set drive = "biases%d[i] + dot(weights%d[i], %s, %d)" % (loop.index0, loop.index0, "inputs" if loop.first else "state + %d" % (first - layer[0] | length), layer[0] | length) %}
    for (int i = 0; i < {{ layer | length }}; i++)
        {{ "motors[i] = %s" % drive if loop.last else "state[%d + i] = tanhf(%s)" % (first, drive) }};
{% endfor %}
}

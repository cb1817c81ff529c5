/* One layer of tanh units, run in each voxel. The state is what each voxel said to its neighbours a step
 * ago. The voxel after the last stands for the edge of the grid, and says nothing. */
{% set channels = output | length - 1 %}
#define UNITS {{ hidden | length }}
#define CHANNELS {{ channels }}
{{ table("hidden", hidden) }}
{{ table("output", output) }}
{{ table("common", common, "int") }}
{{ table("present", present, "int") }}
{{ table("own", own, "int") }}
{{ table("neighbours", neighbours, "int") }}
static float state[(BRAIN_MOTORS + 1) * CHANNELS + 1];

static void think(const float *inputs, float *motors) {
    static float said[BRAIN_MOTORS * CHANNELS + 1];
    for (int voxel = 0; voxel < BRAIN_MOTORS; voxel++) {
        float seen[{{ hidden[0] | length }}] = {1}, fired[1 + UNITS] = {1};
        int count = 1;
        for (int i = 0; i < {{ common | length }}; i++) seen[count++] = inputs[common[i]];
        for (int i = 0; i < {{ own[0] | length }}; i++) seen[count++] = inputs[own[voxel][i]];
        for (int side = 0; side < {{ neighbours[0] | length }}; side++)
            for (int i = 0; i < CHANNELS; i++) seen[count++] = state[neighbours[voxel][side] * CHANNELS + i];
        for (int i = 0; i < UNITS; i++) fired[1 + i] = tanhf(dot(hidden[i], seen, count));
        float there = inputs[present[voxel]] > 0;
        motors[voxel] = there * tanhf(dot(output[0], fired, 1 + UNITS));
        for (int i = 0; i < CHANNELS; i++) said[voxel * CHANNELS + i] = there * tanhf(dot(output[1 + i], fired, 1 + UNITS));
    }
    for (int i = 0; i < BRAIN_MOTORS * CHANNELS; i++) state[i] = said[i];
}

// A robot's brain, evolved with bodybrain. The module to use is `circuit`, at the end.
//
// Its clock ticks every {{ "%g" | format(tick_s) }} s, and a control step is {{ ticks }} of those ticks.
//
//   clk: the board's clock, at {{ "%g" | format(clock_mhz) }} MHz
//   rst: high to clear the circuit's memory
{% for name, meaning in table %}
//   {{ name }}: {{ meaning }}
{% endfor %}
//   step: high for the first half tick of each control step

{{ core }}
module circuit(clk, rst, {{ (inputs + outputs) | join(", ") }}, step);
    parameter DIVIDE = {{ divide }};  // cycles of clk in a tick
    input clk, rst, {{ inputs | join(", ") }};
    output {{ outputs | join(", ") }}, step;

    // The inputs change at any time, so each passes two flip-flops.
    reg [{{ inputs | length - 1 }}:0] bb_early = 0, bb_steady = 0;
    reg [$clog2(DIVIDE) - 1:0] bb_cycle = 0;
    reg [{{ [(ticks - 1).bit_length() - 1, 0] | max }}:0] bb_tick = 0;
    wire enable = bb_cycle == DIVIDE - 1;
    assign step = bb_tick == 0 && bb_cycle < DIVIDE / 2;

    always @(posedge clk) begin
        bb_early <= { {{- inputs | reverse | join(", ") -}} };
        bb_steady <= bb_early;
        bb_cycle <= rst || enable ? 0 : bb_cycle + 1;
        if (rst || enable) bb_tick <= rst || bb_tick == {{ ticks - 1 }} ? 0 : bb_tick + 1;
    end

    circuit_core core(
{% for name in inputs %}
        .{{ name }}(bb_steady[{{ loop.index0 }}]),
{% endfor %}
{% for name in outputs %}
        .{{ name }}({{ name }}),
{% endfor %}
        .clk(clk), .rst(rst), .enable(enable)
    );
endmodule

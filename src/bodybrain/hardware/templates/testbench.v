// Replays what the circuit met in its task, and checks every output that matters.
//
//     iverilog -o test CIRCUIT.v THIS_FILE.v && vvp test

module testbench;
    reg clk = 0, rst = 0, {{ inputs | join(", ") }};
    wire {{ outputs | join(", ") }}{{ ", step" if robot }};
    wire [{{ outputs | length - 1 }}:0] bb_got = { {{- outputs | join(", ") -}} };
    reg [{{ outputs | length - 1 }}:0] bb_wanted, bb_care;
    reg bb_clear;
    integer bb_tick = 0;

    circuit {{ "#(.DIVIDE(%d)) " % divide if robot }}core({{ ports | join(", ") }});

    task bb_cycle;
        begin #1 clk = 1; #1 clk = 0; end
    endtask

    // The bits are: reset first, the inputs, the outputs, and which of those matter.
    task bb_hold(input integer bb_ticks, input [{{ inputs | length + 2 * outputs | length }}:0] bb_bits);
        repeat (bb_ticks) begin
            {bb_clear, {{ inputs | join(", ") }}, bb_wanted, bb_care} = bb_bits;
            if (bb_clear) begin rst = 1; bb_cycle; rst = 0; end
{% if robot %}
            repeat ({{ divide - 1 }}) bb_cycle;
{% endif %}
            #1 if (((bb_got ^ bb_wanted) & bb_care) !== 0)
                $fatal(1, "FAIL at tick %0d: got %b, wanted %b", bb_tick, bb_got, bb_wanted);
            bb_cycle;
            bb_tick = bb_tick + 1;
        end
    endtask

    initial begin
{% for ticks, bits in runs %}
        bb_hold({{ ticks }}, {{ bits }});
{% endfor %}
        $display("PASS: %0d ticks", bb_tick);
        $finish;
    end
endmodule

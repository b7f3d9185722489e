// Replays the test vectors of a unit that has weights and one step, a `rescale`. Run it in the unit's folder.
module replay;
  `include "parameters.svh"
  `include "vectors/counts.svh"

  localparam int MOST = int'((64'sd1 <<< (SUM_BITS - 1)) - 64'sd1);

  logic signed [7:0] windows[WINDOWS*ROWS];
  logic signed [31:0] children[WINDOWS*COLUMNS];
  logic signed [31:0] expected[OUTPUTS*COLUMNS];
  logic signed [31:0] biases[COLUMNS];
  logic signed [31:0] mantissas[COLUMNS];
  logic signed [63:0] addends[COLUMNS];
  logic [7:0] shifts[COLUMNS];

  // In each cycle one window is read, the one before it is rescaled, and the one before that is checked.
  logic clock = 0;
  int window = 0;
  logic signed [7:0] inputs[ROWS];
  logic signed [31:0] own[COLUMNS];

  initial forever #1 clock = !clock;
  for (genvar row = 0; row < ROWS; row++) begin : rows
    assign inputs[row] = window < WINDOWS ? windows[window*ROWS+row] : 0;
  end
  crossbar #(ROWS, COLUMNS) array (.clock, .inputs, .sums(own));

  for (genvar lane = 0; lane < COLUMNS; lane++) begin : lanes
    int sum, code;
    assign sum = window >= 1 && window <= WINDOWS ? own[lane] + children[(window-1)*COLUMNS+lane] : 0;
    requantizer #(STEP0_ZERO, STEP0_LOW, STEP0_HIGH) unit (
        .clock, .sum(sum > MOST ? MOST : sum < ~MOST ? ~MOST : sum), .bias(biases[lane]),
        .mantissa(mantissas[lane]), .addend(addends[lane]), .shift(shifts[lane]), .code
    );
    always_ff @(posedge clock)
      if (window >= 2 && window < WINDOWS + 2 && code != expected[(window-2)*COLUMNS+lane])
        $fatal(1, "window %0d, lane %0d: %0d, not %0d", window - 2, lane, code, expected[(window-2)*COLUMNS+lane]);
  end

  always_ff @(posedge clock) begin
    window <= window + 1;
    if (window == WINDOWS + 2) begin
      $display("%0d windows of %0d lanes match bit for bit", WINDOWS, COLUMNS);
      $finish;
    end
  end

  initial begin
    if (STEPS != 1) $fatal(1, "this unit has %0d steps, but the example has only one", STEPS);
    $readmemh("step0_bias.hex", biases);
    $readmemh("step0_mantissas.hex", mantissas);
    $readmemh("step0_addends.hex", addends);
    $readmemh("step0_shifts.hex", shifts);
    $readmemh("vectors/windows.hex", windows);
    $readmemh("vectors/sums.hex", children);
    $readmemh("vectors/output.hex", expected);
  end
endmodule

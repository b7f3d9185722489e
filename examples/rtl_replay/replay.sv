// Replays the test vectors of a unit that has weights, through its crossbar and its steps. Run it in the unit's folder.
module replay;
  `include "parameters.svh"
  `include "vectors/counts.svh"
  import lanes::*;

  localparam int MOST = int'((64'sd1 <<< (SUM_BITS - 1)) - 64'sd1);
  localparam int FRAME_OWN = WINDOWS / FRAMES;

  logic signed [7:0] windows[WINDOWS*ROWS];
  int children[WINDOWS*COLUMNS];
  int expected[OUTPUTS*COLUMNS];

  logic clock = 0;
  int window = 0;
  logic signed [7:0] inputs[ROWS];
  logic signed [31:0] own[COLUMNS];

  initial forever #1 clock = !clock;
  always_ff @(posedge clock) window <= window + 1;
  always_comb begin : driving
    for (int row = 0; row < ROWS; row++) inputs[row] = window < WINDOWS ? windows[window*ROWS+row] : 0;
  end
  crossbar #(ROWS, COLUMNS) array (.clock, .inputs, .sums(own));

  // What enters each step: lanes, and their pixel's number counted on from frame to frame, or NONE.
  int pixels[STEPS+1];
  logic [COLUMNS-1:0][31:0] values[STEPS+1];

  // The crossbar's sums are those of the window before.
  int first_pixel = NONE;
  logic [COLUMNS-1:0][31:0] first_values;
  assign pixels[0] = first_pixel;
  assign values[0] = first_values;
  always_ff @(posedge clock) begin
    first_pixel <= NONE;
    if (window >= 1 && window <= WINDOWS) begin
      first_pixel <= (window - 1) / FRAME_OWN * FRAME_WINDOWS + member((window - 1) % FRAME_OWN, PERIOD, PHASE_BEGIN, PHASE_END);
      first_values <= merged(window - 1);
    end
  end

  function automatic logic [COLUMNS-1:0][31:0] merged(int number);
    for (int lane = 0; lane < COLUMNS; lane++) merged[lane] = clamped(longint'(own[lane]) + longint'(children[number*COLUMNS+lane]), ~MOST, MOST);
  endfunction

  for (genvar n = 0; n < STEPS; n++) begin : steps
    if (STEP_KIND[n] >= MAX_POOL) begin : pooling
      pool #(
          .LANES(COLUMNS), .FRAMES(FRAMES), .KIND(STEP_KIND[n]), .FILL(STEP_FILL[n]), .BATCH(STEP_BATCH[n]),
          .PERIOD(STEP_PERIOD[n]), .PHASE_BEGIN(STEP_PHASE_BEGIN[n]), .PHASE_END(STEP_PHASE_END[n]),
          .Y_INPUT(STEP_Y_INPUT[n]), .Y_OUTPUT(STEP_Y_OUTPUT[n]), .Y_KERNEL(STEP_Y_KERNEL[n]), .Y_STRIDE(STEP_Y_STRIDE[n]),
          .Y_DILATION(STEP_Y_DILATION[n]), .Y_PAD_BEFORE(STEP_Y_PAD_BEFORE[n]), .Y_PAD_AFTER(STEP_Y_PAD_AFTER[n]),
          .X_INPUT(STEP_X_INPUT[n]), .X_OUTPUT(STEP_X_OUTPUT[n]), .X_KERNEL(STEP_X_KERNEL[n]), .X_STRIDE(STEP_X_STRIDE[n]),
          .X_DILATION(STEP_X_DILATION[n]), .X_PAD_BEFORE(STEP_X_PAD_BEFORE[n]), .X_PAD_AFTER(STEP_X_PAD_AFTER[n])
      ) step (.clock, .pixel_in(pixels[n]), .lanes_in(values[n]), .pixel_out(pixels[n+1]), .lanes_out(values[n+1]));
    end else begin : by_lane
      lane_step #(
          .LANES(COLUMNS), .NUMBER(n), .KIND(STEP_KIND[n]), .ZERO(STEP_ZERO[n]), .LOW(STEP_LOW[n]), .HIGH(STEP_HIGH[n]),
          .SIDE(STEP_SIDE[n]), .REPEAT(STEP_REPEAT[n]), .SIDE_PIXELS(SIDE_PIXELS), .SIZE(STEP_SIZE[n]), .TABLES(STEP_TABLES[n])
      ) step (.clock, .pixel_in(pixels[n]), .lanes_in(values[n]), .pixel_out(pixels[n+1]), .lanes_out(values[n+1]));
    end
  end

  int checked = 0;
  always_ff @(posedge clock) begin : checking
    if (pixels[STEPS] != NONE) begin
      for (int lane = 0; lane < COLUMNS; lane++)
        if (int'(values[STEPS][lane]) != expected[checked*COLUMNS+lane])
          $fatal(1, "pixel %0d, lane %0d: %0d, not %0d", checked, lane, int'(values[STEPS][lane]), expected[checked*COLUMNS+lane]);
      checked <= checked + 1;
      if (checked + 1 == OUTPUTS) begin
        $display("%0d windows gave %0d pixels of %0d lanes, which match bit for bit", WINDOWS, OUTPUTS, COLUMNS);
        $finish;
      end
    end
    if (window > (STEPS + 1) * (WINDOWS + OUTPUTS + 4)) $fatal(1, "only %0d of %0d pixels came out", checked, OUTPUTS);
  end

  initial begin
    $readmemh("vectors/windows.hex", windows);
    $readmemh("vectors/sums.hex", children);
    $readmemh("vectors/output.hex", expected);
  end
endmodule

// A max or an average pool. It gives a pixel in each cycle in which its next window is whole.
// It keeps every pixel, where a tile keeps only the rows that a later window reads.
module pool
  import lanes::*;
#(
    parameter int LANES = 1, FRAMES = 1, KIND = MAX_POOL, FILL = 0, BATCH = 1,
    parameter int PERIOD = 1, PHASE_BEGIN = 0, PHASE_END = 1,
    parameter int Y_INPUT = 1, Y_OUTPUT = 1, Y_KERNEL = 1, Y_STRIDE = 1, Y_DILATION = 1, Y_PAD_BEFORE = 0, Y_PAD_AFTER = 0,
    parameter int X_INPUT = 1, X_OUTPUT = 1, X_KERNEL = 1, X_STRIDE = 1, X_DILATION = 1, X_PAD_BEFORE = 0, X_PAD_AFTER = 0
) (
    input  logic                   clock,
    input  int                     pixel_in,
    input  logic [LANES-1:0][31:0] lanes_in,
    output int                     pixel_out,
    output logic [LANES-1:0][31:0] lanes_out
);
  localparam int FRAME_OUTPUTS = BATCH * Y_OUTPUT * X_OUTPUT;

  logic [LANES-1:0][31:0] held[FRAMES*BATCH*Y_INPUT*X_INPUT];
  int latest = NONE, frame = 0, index = 0, pixel;
  assign pixel = frame * FRAME_OUTPUTS + member(index, PERIOD, PHASE_BEGIN, PHASE_END);

  function automatic int row_of(int tap);
    return pixel / X_OUTPUT % Y_OUTPUT * Y_STRIDE + tap / X_KERNEL * Y_DILATION - Y_PAD_BEFORE;
  endfunction
  function automatic int column_of(int tap);
    return pixel % X_OUTPUT * X_STRIDE + tap % X_KERNEL * X_DILATION - X_PAD_BEFORE;
  endfunction

  // The pixel under a tap of the next window, or NONE on padding.
  function automatic int source(int tap);
    int row = row_of(tap), column = column_of(tap);
    if (row < 0 || row >= Y_INPUT || column < 0 || column >= X_INPUT) return NONE;
    return (pixel / (Y_OUTPUT * X_OUTPUT) * Y_INPUT + row) * X_INPUT + column;
  endfunction

  function automatic bit is_whole();
    for (int tap = 0; tap < Y_KERNEL * X_KERNEL; tap++) if (source(tap) > latest) return 0;
    return frame < FRAMES;
  endfunction

  // Rounded half to even.
  function automatic int mean(longint sum, longint count);
    longint quotient = sum / count, twice_rest = 2 * (sum < 0 ? -sum : sum) % (2 * count);
    if (twice_rest > count || (twice_rest == count && quotient[0])) quotient += sum < 0 ? -1 : 1;
    return int'(quotient);
  endfunction

  function automatic int pooled(int lane);
    longint sum = 0, count = 0;
    int greatest = FILL;
    for (int tap = 0; tap < Y_KERNEL * X_KERNEL; tap++) begin
      if (source(tap) != NONE) begin
        int value = held[source(tap)][lane];
        if (count == 0 || value > greatest) greatest = value;
        sum += longint'(value);
        count++;
      end else if (KIND == PADDED_AVERAGE_POOL && row_of(tap) < Y_INPUT + Y_PAD_AFTER && column_of(tap) < X_INPUT + X_PAD_AFTER) count++;
    end
    return KIND == MAX_POOL || count == 0 ? greatest : mean(sum, count);
  endfunction

  function automatic logic [LANES-1:0][31:0] all_pooled();
    for (int lane = 0; lane < LANES; lane++) all_pooled[lane] = pooled(lane);
  endfunction

  initial pixel_out = NONE;
  always @(posedge clock) begin
    if (pixel_in != NONE) begin
      held[pixel_in] <= lanes_in;
      latest <= pixel_in;
    end
    pixel_out <= NONE;
    if (is_whole()) begin
      pixel_out <= pixel;
      lanes_out <= all_pooled();
      index <= index + 1;
      if (member(index + 1, PERIOD, PHASE_BEGIN, PHASE_END) >= FRAME_OUTPUTS) begin
        frame <= frame + 1;
        index <= 0;
      end
    end
  end
endmodule

// A step in which each lane works by itself: a rescale, a leaky, an add, a multiply or a table. It takes one cycle.
module lane_step
  import lanes::*;
#(
    parameter int LANES = 1, NUMBER = 0, KIND = RESCALE,
    parameter int ZERO = 0, LOW = 0, HIGH = 0,
    parameter int SIDE = 0, REPEAT = 0, SIDE_PIXELS = 1,
    parameter int SIZE = 0, TABLES = 0
) (
    input  logic                   clock,
    input  int                     pixel_in,
    input  logic [LANES-1:0][31:0] lanes_in,
    output int                     pixel_out,
    output logic [LANES-1:0][31:0] lanes_out
);
  int biases[LANES], mantissas[LANES];
  longint addends[LANES];
  logic [7:0] shifts[LANES];
  int sides[SIDE_PIXELS*LANES];
  int entries[TABLES*SIZE+1];

  function automatic string file(string what);
    return $sformatf("step%0d_%s.hex", NUMBER, what);
  endfunction

  initial begin
    if (KIND == 0) $fatal(1, "step %0d is of a kind that this example lacks", NUMBER);
    if (KIND == RESCALE) $readmemh(file("bias"), biases);
    if (KIND == RESCALE) $readmemh(file("addends"), addends);
    if (KIND == RESCALE || KIND == LEAKY || KIND == ADD) $readmemh(file("mantissas"), mantissas);
    if (KIND == RESCALE || KIND == LEAKY || KIND == ADD) $readmemh(file("shifts"), shifts);
    if (KIND == ADD || KIND == MULTIPLY) $readmemh($sformatf("vectors/side%0d.hex", SIDE), sides);
    if (KIND == TABLE) $readmemh(file("table"), entries);
  end

  function automatic int side(int lane);
    return sides[pixel_in/(REPEAT > 0 ? REPEAT : 1)*LANES+lane] - ZERO;
  endfunction

  function automatic int stepped(int x, int lane);
    case (KIND)
      RESCALE: return clamped(scaled(x + biases[lane], mantissas[lane], addends[lane], shifts[lane]) + longint'(ZERO), LOW, HIGH);
      LEAKY: return x < 0 ? clamped(scaled(x, mantissas[lane], 0, shifts[lane]), -LANE_LIMIT, LANE_LIMIT) : x;
      ADD: return x + clamped(scaled(side(lane), mantissas[0], 0, shifts[0]), -LANE_LIMIT, LANE_LIMIT);
      MULTIPLY: return x * side(lane);
      default: return entries[(TABLES > 1 ? lane * SIZE : 0)+((x+SIZE/2)&(SIZE-1))];
    endcase
  endfunction

  function automatic logic [LANES-1:0][31:0] all_stepped();
    for (int lane = 0; lane < LANES; lane++) all_stepped[lane] = stepped(lanes_in[lane], lane);
  endfunction

  initial pixel_out = NONE;
  always @(posedge clock) begin
    pixel_out <= pixel_in;
    if (pixel_in != NONE) lanes_out <= all_stepped();
  end
endmodule

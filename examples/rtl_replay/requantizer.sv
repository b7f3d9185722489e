// One lane of a `rescale` step: clamp(((sum + bias) * mantissa + addend) / 2^shift + ZERO), rounded half to even.
module requantizer #(
    parameter int ZERO = 0,
    parameter int LOW  = -128,
    parameter int HIGH = 127
) (
    input  logic               clock,
    input  logic signed [31:0] sum,
    input  logic signed [31:0] bias,
    input  logic signed [31:0] mantissa,
    input  logic signed [63:0] addend,
    input  logic        [ 7:0] shift,
    output logic signed [31:0] code
);
  int biased;
  longint scaled, odd, half, raised;

  always_comb begin
    biased = sum + bias;
    scaled = longint'(biased) * longint'(mantissa) + addend;
    odd = (scaled >>> shift) & 64'sd1;
    half = shift == 0 ? 64'sd0 : (64'sd1 <<< (shift - 1)) - 64'sd1 + odd;
    raised = ((scaled + half) >>> shift) + longint'(ZERO);
  end

  always_ff @(posedge clock) code <= raised < longint'(LOW) ? LOW : raised > longint'(HIGH) ? HIGH : int'(raised);
endmodule

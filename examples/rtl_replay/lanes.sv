// What the steps share.
package lanes;
  // The values of STEP_KIND.
  localparam int RESCALE = 1, LEAKY = 2, ADD = 3, MULTIPLY = 4, TABLE = 5, MAX_POOL = 6, AVERAGE_POOL = 7, PADDED_AVERAGE_POOL = 8;
  // In place of a pixel's number, in a cycle that has none.
  localparam int NONE = -1;
  localparam int LANE_LIMIT = 1 << 29;

  function automatic int clamped(longint x, int low, int high);
    return x < longint'(low) ? low : x > longint'(high) ? high : int'(x);
  endfunction

  // (x * mantissa + addend) / 2^shift, rounded half to even.
  function automatic longint scaled(int x, int mantissa, longint addend, logic [7:0] shift);
    longint product = longint'(x) * longint'(mantissa) + addend;
    longint odd = (product >>> shift) & 64'sd1;
    return shift == 0 ? product : (product + (64'sd1 <<< (shift - 1)) - 64'sd1 + odd) >>> shift;
  endfunction

  // A replica has the pixels whose number modulo `period` is in a range. This is the number of one of them.
  function automatic int member(int index, int period, int phase_begin, int phase_end);
    return index / (phase_end - phase_begin) * period + phase_begin + index % (phase_end - phase_begin);
  endfunction
endpackage

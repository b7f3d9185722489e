// One read of a crossbar: each column sums input * (weight - the column's zero point) over the rows.
module crossbar #(
    parameter int ROWS = 1,
    parameter int COLUMNS = 1
) (
    input  logic               clock,
    input  logic signed [ 7:0] inputs[ROWS],
    output logic signed [31:0] sums  [COLUMNS]
);
  logic signed [7:0] weights[ROWS*COLUMNS];
  logic signed [7:0] zeros[COLUMNS];

  initial begin
    $readmemh("weights.hex", weights);
    $readmemh("weight_zeros.hex", zeros);
  end

  function automatic int column_sum(int column);
    int sum = 0;
    for (int row = 0; row < ROWS; row++)
      sum += int'(inputs[row]) * (int'(weights[row*COLUMNS+column]) - int'(zeros[column]));
    return sum;
  endfunction

  for (genvar column = 0; column < COLUMNS; column++) begin : columns
    always_ff @(posedge clock) sums[column] <= column_sum(column);
  end
endmodule

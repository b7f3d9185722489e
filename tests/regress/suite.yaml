# The figures and outputs that a change must not worsen by accident. After a deliberate one:
#   build/tilecast regress tests/regress/suite.yaml --update
tolerance: 0.5%
frames: 4
verify: true
cases:
  - arch: [baseline, small, isaac]
  - name: staged
    set: {mesh: 2x2, mapping.batch: 2}
  - name: replicated
    set: {mesh: 6x6, mapping: {tiling: dense, replicate: true, routing: balanced}}
  - name: narrow
    model: ../../examples/fashion_mnist/model.onnx
    calib: ../../examples/fashion_mnist/images.npy
    input: ../../examples/fashion_mnist/images.npy
    weight_bits: 4
    activation_bits: 5
  - name: analog
    set: {tile.analog: {adc_bits: 7, adc_range: 0.33, program_noise: 0.01, read_noise: 0.01}}
  - name: flat
    set: {cost_model: flat}
  - name: capped
    set: {mesh: 6x6, mapping: {tiling: dense, replicate: true, power_w: 3}}

# Jia et al. (ISSCC 2021, JSSC 2022): 4 x 4 cores of charge-domain SRAM at 16 nm. The core's figures are second-hand,
# from UIUC-IMC-Benchmarking. The clock is unverified. The mesh, the buffers, the host and the ADCs' range are
# assumptions. No cost is given or fitted, so energy and area are the scaled model's predictions.
name: jia
clock_mhz: 200
technology: {node_nm: 16, volts: 0.8}
mesh: {width: 4, height: 4}
tile:
  crossbar: {rows: 1152, cols: 32}
  mvm_cycles: auto
  write_cycles: 1
  requant: fixed
  array:
    cell: sram
    cell_bits: 1
    dac_bits: 1
    subarray: {rows: 1152, cols: 256}
    adcs: 256
    adc_mhz: 20
    read_ns: 50
  analog: {adc_bits: 8, adc_range: 0.2213542}  # one level to a step
host: {bytes_per_cycle: 16, ports: [west 0, west 3, east 0, east 3]}
mapping: {tiling: dense, routing: balanced, replicate: true}

# ISAAC (Shafiee et al., ISCA 2016), at 8 bits where the paper has 16. Its figures are transcribed, not read in
# the paper itself. Each `times` brings a formula to ISAAC's own figure for this design, so that the cost
# still follows a change of it. Its ADCs have 8 bits where 9 lose nothing, since it stores some columns inverted.
name: isaac
clock_mhz: 1000
mesh: {width: 14, height: 12}  # 168 tiles
tile:
  crossbar: {rows: 1536, cols: 256}  # its 96 arrays; that they lie 12 by 8 is an assumption
  mvm_cycles: auto
  buffer_kib: 64
  requant: fixed
  array:
    cell_bits: 2
    dac_bits: 1
    subarray: {rows: 128, cols: 128}
    adcs: 96
    adc_mhz: 1280
    read_ns: 100
noc: {link_bits: 32, tiles_per_router: 4}
energy:
  dac_pj: {value: 0.391, source: &isaac "ISAAC (Shafiee et al., ISCA 2016), transcribed"}
  adc_pj: {times: 0.2809, source: *isaac}
  buffer_byte_pj: {times: 0.5325, source: &library "ISAAC, as derived in Accelergy's hwcomponents-library"}
  hop_bit_pj: {times: 0.2012, source: *library}
  entry_bit_pj: {value: 0, source: "ISAAC, transcribed: counted in hop_bit_pj"}
  tile_idle_mw: {value: 27.3, source: "assumption: ISAAC's registers, bus, sigmoid and pooling units are always on"}
  host_idle_mw: {value: 10400, source: "ISAAC, transcribed: all its off-chip links"}
  host_byte_pj: {value: 0, source: "ISAAC, transcribed: counted in host_idle_mw"}
  lane_pj: {value: 0, source: "ISAAC, transcribed: counted in tile_idle_mw"}
area:
  cell_um2: {times: 0.04967, source: *isaac}
  dac_um2: {value: 0.166, source: *isaac}
  adc_um2: {times: 0.6748, source: *isaac}
  buffer_kib_um2: {times: 0.7629, source: *isaac}
  router_bit_um2: {times: 16.88, source: *isaac}
  tile_um2: {value: 128540, source: *isaac}
  writer_um2: {value: 0, source: "ISAAC, transcribed: counted in tile_um2"}
  lane_um2: {value: 0, source: "ISAAC, transcribed: counted in tile_um2"}
  host_port_um2: {value: 22880000, source: "ISAAC, transcribed: all its off-chip links"}

# ISAAC (Shafiee et al., ISCA 2016), at 8 bits where the paper has 16. Its figures are transcribed, not read in
# the paper itself. Costs that are not here keep their defaults, which are ISAAC's too or marked as assumptions.
name: isaac
clock_mhz: 1000
mesh: {width: 14, height: 12}  # 168 tiles; the paper has one router for four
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
noc: {link_bits: 32}
energy:
  tile_idle_mw: {value: 27.3, source: "assumption: ISAAC's registers, bus, sigmoid and pooling units are always on"}
  host_idle_mw: {value: 10400, source: "ISAAC, transcribed: all its off-chip links"}
  host_byte_pj: {value: 0, source: "ISAAC, transcribed: counted in host_idle_mw"}
  lane_pj: {value: 0, source: "ISAAC, transcribed: counted in tile_idle_mw"}
area:
  lane_um2: {value: 0, source: "ISAAC, transcribed: counted in tile_um2"}
  host_port_um2: {value: 22880000, source: "ISAAC, transcribed: all its off-chip links"}

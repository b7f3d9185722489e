# IBM HERMES (arXiv 2212.02872) with its one-phase read. The read time and the core's size are transcribed.
# Only totals for a core are published, so one cost carries each. The mesh and the buffers are assumptions.
# Its ADCs have 12 bits, but reads here are exact until tile.analog says otherwise.
name: hermes
clock_mhz: 1000
technology: {node_nm: 14, volts: 0.8}
mesh: {width: 8, height: 8}
tile:
  crossbar: {rows: 256, cols: 256}
  mvm_cycles: auto
  array:
    cell: pcm
    cell_bits: 8  # an analog weight on one pair of cells
    sign_pairs: true
    dac_bits: 8
    subarray: {rows: 256, cols: 512}
    adcs: 256
    read_ns: 133
energy:
  adc_pj: {value: 52.46, source: "HERMES abstract: 9.76 TOPS/W, all charged to the 256 conversions of a read"}
  cell_read_pj: &in_adc {value: 0, source: "HERMES abstract: counted in adc_pj"}
  dac_pj: *in_adc
  tile_idle_mw: *in_adc
area:
  tile_um2: {value: 1392000, source: "HERMES, transcribed: a core of 1.2 by 1.16 mm"}
  cell_um2: &in_tile {value: 0, source: "HERMES, transcribed: counted in tile_um2"}
  dac_um2: *in_tile
  adc_um2: *in_tile
  lane_um2: *in_tile
  buffer_kib_um2: &none {value: 0, source: "assumption: fits within the core"}
  router_bit_um2: *none

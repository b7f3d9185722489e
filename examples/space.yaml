# A design space for `search` or `sweep`: 5,040 chips at 16 nm. docs/tutorial.md searches it.
set:
  technology.node_nm: 16
  tile.buffer_kib: 128
  mapping: {tiling: dense, replicate: true, routing: balanced}
vary:
  mesh: [7x7, 8x8, 9x9, 10x10, 12x12]
  tile.crossbar.rows: [640, 1280, 2560]
  tile.array.adcs: {from: 4, to: 256, times: 2}
  tile.vector_lanes: [4, 8, 16, 32]
  noc.link_bits: [16, 32, 64, 128]
  clock_mhz: [250, 500, 1000]

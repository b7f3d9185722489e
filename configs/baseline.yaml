# Holds ResNet-18 (56 tiles). docs/chip.md describes every key.
name: baseline
clock_mhz: 1000
mesh: {width: 8, height: 8}
tile:
  crossbar: {rows: 1280, cols: 256}
  mvm_cycles: 32
  vector_lanes: 64
  buffer_kib: 256
  requant: float
noc: {link_bits: 128, vcs: 4, vc_depth: 8, packet_flits: 8, router_cycles: 3, link_cycles: 1}
host: {bytes_per_cycle: 64}
mapping:
  tiling: blocks
  slice_align: false
  replicate: false
  placement: anneal
  routing: xy
  seed: 0

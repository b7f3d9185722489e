# An edge chip for keyword spotting and small images: small crossbars, narrow links, integer requantization.
name: small
clock_mhz: 200
mesh: {width: 6, height: 6}
tile:
  crossbar: {rows: 512, cols: 128}
  mvm_cycles: 32
  vector_lanes: 16
  buffer_kib: 64
  requant: fixed
noc: {link_bits: 64, vcs: 2, vc_depth: 4, packet_flits: 8, router_cycles: 2, link_cycles: 1}
host: {bytes_per_cycle: 8}

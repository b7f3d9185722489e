# Holds ResNet-50 and the mobile networks: 576 tiles on wide links, which need a small node to fit on one die.
name: large
clock_mhz: 1000
technology: {node_nm: 7}
mesh: {width: 24, height: 24}
tile:
  crossbar: {rows: 1280, cols: 256}
  mvm_cycles: 32
  vector_lanes: 128
  buffer_kib: 1024
  requant: float
noc: {link_bits: 512, vcs: 4, vc_depth: 8, packet_flits: 8, router_cycles: 3, link_cycles: 1}
host: {bytes_per_cycle: 128}

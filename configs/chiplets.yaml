# Sixteen dies of 5 x 5 tiles. It is no published chip. The links between dies are
# near Simba's (Zimmer et al., JSSC 2020, second-hand): 16 GB/s each way where it has 12.5, and 20 ns.
name: chiplets
clock_mhz: 1000
technology: {node_nm: 16}
mesh: {width: 20, height: 20}
chiplets: {width: 5, height: 5, link_bits: 128, link_cycles: 20}
tile:
  crossbar: {rows: 1280, cols: 256}
  mvm_cycles: 128
  buffer_kib: 256
noc: {link_bits: 256}
mapping: {tiling: dense, routing: balanced}

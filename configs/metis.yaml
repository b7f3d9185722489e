# Metis (Hager et al., ISSCC 2024): four digital cores at 12 nm, each with four sets of weights, and a shared SRAM.
# The batch, the ports, the memory's rate and the time of a write are assumptions. The two figures marked "fitted" are
# unpublished, and were set from ResNet-34's measured frame rate and power.
name: metis
clock_mhz: 800
technology: {node_nm: 12, volts: 0.68}
mesh: {width: 2, height: 2}
tile:
  compute: digital
  crossbar: {rows: 512, cols: 512}
  mvm_cycles: 8
  write_cycles: 1
  weight_banks: 4
  vector_lanes: 64
  buffer_kib: 4096
  requant: fixed
  array: {cell: sram, cell_bits: 1, subarray: {rows: 512, cols: 4096}}
noc: {link_bits: 1024}  # fitted: the nearest power of two
memories:
  shared: {kind: sram, mib: 32, gb_per_s: 128, holds: [weights, spills], ports: [north 0, north 1, south 0, south 1]}
mapping: {tiling: dense, routing: balanced, replicate: true, batch: 3}  # the largest batch whose spills fit with ResNet-50
energy:
  host_idle_mw: {value: 1650, source: "fitted on Metis's ResNet-34: its controller, PCIe and LPDDR interface"}

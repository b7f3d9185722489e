# Analog tiles for dense layers, and digital engines for the depthwise ones that would waste a crossbar.
# It is no published chip. It holds MobileNetV2, EfficientNet-B0 or ResNet-18.
name: hybrid
clock_mhz: 1000
technology: {node_nm: 16}
mesh: {width: 10, height: 10}
tile:
  crossbar: {rows: 1024, cols: 256}
  mvm_cycles: 128
  buffer_kib: 256
tile_types:
  engine: {count: 16, compute: none, matrix_macs: 1024, buffer_kib: 512}
noc: {link_bits: 256}
mapping: {tiling: dense, routing: balanced, replicate: true}

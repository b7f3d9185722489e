# Crossbars that hold all the weights, and matrix engines for attention. The mesh grows to fit.
name: smollm2
tile_types:
  engine: {count: 30, compute: none, matrix_macs: 1024}
mapping:
  tiling: dense

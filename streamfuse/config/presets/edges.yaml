# The strongest edges of both pictures: for grey night-vision pairs, and for benchmarks.
extends: standard
fusion:
  model: {denoise: 0}
  low_band: {rule: natural}

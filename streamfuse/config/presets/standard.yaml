# The default: what the visible camera shows well is left alone, and thermal adds the rest.
# docs/quality.md shows what each part contributes.
fusion:
  levels:  # finest first
    - {pyramid: decimated, directions: 2, rule: mchmm, window: 3, pooling: 3}
    - {pyramid: decimated, directions: 2, rule: mchmm, window: 3}
    - {pyramid: decimated, rule: energy, window: 3}
  direction_filter: 7
  model:
    states: 3
    activity: variance
    alpha: 0.8
    global_steps: 8
    local_steps: 1
    warm_local_steps: 0
    denoise: 1.2
  choice: {softness: 0.3, agreement: 0.7}
  low_band: {rule: warmth}
  steadying: 2

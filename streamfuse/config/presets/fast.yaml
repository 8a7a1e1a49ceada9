# For small computers and large frames: no directions and no model.
fusion:
  levels:  # finest first
    - {pyramid: decimated, rule: energy, window: 3}
    - {pyramid: decimated, rule: energy, window: 3}
    - {pyramid: decimated, rule: energy, window: 3}
  choice: {softness: 0.4}
  low_band: {rule: warmth}

# NSST-MCHMM as published by Luo et al.
fusion:
  levels:  # finest first
    - {directions: 8, window: 3}
    - {directions: 4, window: 5}
  model: {warm_local_steps: 0}  # Stills and the first frame of a video take all five.

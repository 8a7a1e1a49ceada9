thermal: {mask_picture: mask.png, masks: [[0, 20, 8, 4]]}
fusion:
  levels: [{pyramid: decimated, rule: energy}, {rule: energy, window: 5}]
output: {crf: 18}
web: auto
record: {folder: recordings, max_size: 2GB}

version: 1
align:
  homography: [[1, 0, 2], [0, 1, 0], [0, 0, 1]]
  ir_size: [32, 24]
  ir_lens: {camera_matrix: [[40, 0, 16], [0, 40, 12], [0, 0, 1]], distortion: [0.01, 0, 0, 0]}

# Several cameras in one process, on one page:  streamfuse live -c site.yaml
# Copy this file to a folder of its own. Relative paths start there.
version: 1

# What stands at the top holds for every camera that does not set its own.
preset: standard
ir: {user: viewer, password_file: camera.password}      # one line; chmod 600
vis: {user: viewer, password_file: camera.password}

web:
  listen: 127.0.0.1:8080    # 0.0.0.0:8080 lets other devices in, and needs a token
  # token_file: web.token   # otherwise a new one is made at each start

record:
  folder: recordings        # gate_2027-01-31_22-05-00Z_fused.mp4
  max_size: 200GB           # for each camera
  max_age: 30d

cameras:
  gate:
    ir: rtsp://192.168.1.64:554/Streaming/Channels/201
    vis: rtsp://192.168.1.64:554/Streaming/Channels/101
  yard:
    ir: rtsp://192.168.1.65:554/Streaming/Channels/201
    vis: rtsp://192.168.1.65:554/Streaming/Channels/101
    preset: fast
    record: {max_age: 7d}

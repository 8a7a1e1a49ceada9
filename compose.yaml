# docs/integrations.md says how to start this.
services:
  streamfuse:
    build: .
    # The page is plain HTTP. Write "8080:8080" to let in other devices on a trusted network.
    ports: ["127.0.0.1:8080:8080"]
    volumes:
      - ./site:/site          # the config and the recordings
      - state:/state
    environment:
      STREAMFUSE_TOKEN: ${STREAMFUSE_TOKEN:?Put a token in .env}
      TINI_KILL_PROCESS_GROUP: "1"    # so that a stop reaches the shell's child
    init: true
    restart: unless-stopped
    # Status 2 is a wrong password or setting. Trying again soon would lock the cameras' accounts.
    entrypoint:
      - sh
      - -c
      - 'trap : TERM; streamfuse "$$@"; [ $$? != 2 ] || sleep 1860'
      - sh
    command: [live, --config, site.yaml, --web, "0.0.0.0:8080"]

volumes:
  state:

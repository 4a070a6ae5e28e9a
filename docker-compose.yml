# `docker compose up` trains the depth and the sonar agent against a server, into ./runs/compose.
# docs/containers.md explains the rest.

x-confined: &confined
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-build: &build
  context: .
  # Taken from the environment where it sets them.
  args: [BUILD_IMAGE, RUNTIME_IMAGE, BACKENDS]

x-trainer: &trainer
  <<: *confined
  build: { <<: *build, target: agent }
  depends_on:
    server: { condition: service_healthy }
  environment:
    AUV_SERVER: server:50051
    AUV_CA: /client/cert.pem
    AUV_TOKEN_FILE: /client/token
  volumes:
    - client:/client:ro
    - ./runs/compose:/work/runs

services:
  set-up:
    <<: *confined
    build: { <<: *build, target: server }
    entrypoint: [set-up]
    user: "0:0"
    cap_add: [CHOWN, DAC_OVERRIDE, FOWNER, FSETID]
    network_mode: none
    healthcheck: { disable: true }
    environment: [AUV_HOSTS]
    volumes:
      - credentials:/credentials
      - client:/client
      - ./runs:/runs
      - ./docker-compose.yml:/docker-compose.yml:ro

  server:
    <<: *confined
    build: { <<: *build, target: server }
    command: [--live]
    depends_on:
      set-up: { condition: service_completed_successfully }
    restart: unless-stopped
    # Every Compose command that needs the server brings it to this number, whatever an earlier --scale said.
    deploy:
      replicas: ${AUV_REPLICAS:-1}
    # Each replica takes a free one.
    ports: ["127.0.0.1:${AUV_PORTS-50051-50066}:50051"]
    volumes:
      - credentials:/credentials:ro

  depth:
    <<: *trainer
    command: [train, depth]

  sonar:
    <<: *trainer
    command: [train, sonar]

volumes:
  credentials:
  client:

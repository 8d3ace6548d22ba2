# A simulated shop, end to end, on this machine alone. See docs/operations.md.

x-streammine: &streammine
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  depends_on:
    topic:
      condition: service_completed_successfully
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: on-failure:5

services:
  kafka:
    image: &kafka-image apache/kafka:4.4.0
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    environment:
      KAFKA_NODE_ID: "1"
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_LISTENERS: CONTAINERS://0.0.0.0:19092,HOST://0.0.0.0:9092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: CONTAINERS://kafka:19092,HOST://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: CONTAINERS:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: CONTAINERS
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      # The defaults need three brokers. Without these, no group can form and no transaction can start.
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: "1"

  # streammine refuses an input topic that does not exist. This waits for the broker, and makes it.
  topic:
    image: *kafka-image
    depends_on: [kafka]
    entrypoint: [/opt/kafka/bin/kafka-topics.sh]
    command: >-
      --bootstrap-server kafka:19092 --create --if-not-exists --topic baskets --partitions 3
      --config retention.ms=3600000 --config segment.ms=600000

  feed:
    <<: *streammine
    command: feed --demo --bootstrap-servers kafka:19092 --input-topic baskets
    healthcheck:
      disable: true

  streammine:
    <<: *streammine
    command: run --config /etc/streammine/streammine.toml
    ports: ["127.0.0.1:9470:9470"]
    volumes:
      - ../config/compose.toml:/etc/streammine/streammine.toml:ro
    environment:
      STREAMMINE_WEB_TOKEN: ${STREAMMINE_WEB_TOKEN:-}

  prometheus:
    image: prom/prometheus:v3.5.0
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./prometheus:/etc/prometheus:ro
      - prometheus:/prometheus

  grafana:
    image: grafana/grafana:12.2.0
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./grafana/datasource.yml:/etc/grafana/provisioning/datasources/streammine.yml:ro
      - ./grafana/provider.yml:/etc/grafana/provisioning/dashboards/streammine.yml:ro
      - ./grafana/dashboard.json:/etc/grafana/dashboards/streammine.json:ro
    environment:
      # Anyone on this machine may look, and there is no account with a default password.
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_ANONYMOUS_ORG_ROLE: Viewer
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/streammine.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"

volumes:
  kafka:
  prometheus:

# Three brokers and three nodes on one Docker network, to try the cluster:
#
#   docker compose --file ops/cluster/compose.yaml up --build
#
# The nodes answer on 127.0.0.1, ports 8410, 8420 and 8430. Nothing on that network has TLS.
name: counterfoil

x-broker: &broker
  image: apache/kafka:4.1.1
  restart: unless-stopped
  healthcheck:
    test: [CMD, /opt/kafka/bin/kafka-broker-api-versions.sh, --bootstrap-server, "localhost:9092"]
    interval: 10s
    timeout: 20s
    retries: 12

x-broker-settings: &broker-settings
  KAFKA_PROCESS_ROLES: broker,controller
  KAFKA_CONTROLLER_QUORUM_VOTERS: 1@kafka1:9093,2@kafka2:9093,3@kafka3:9093
  KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
  KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://:9093
  KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT
  KAFKA_LOG_DIRS: /var/lib/kafka/data
  KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"

x-node: &node
  image: counterfoil-cluster
  pull_policy: never
  restart: unless-stopped
  stop_grace_period: 90s
  depends_on:
    found: {condition: service_completed_successfully}
  entrypoint:
    - sh
    - -ec
    - |
      [ -e data/FORMAT ] || counterfoil cluster join --keys /first/data
      exec counterfoil serve

x-node-settings: &node-settings
  COUNTERFOIL_BEHIND_TLS_PROXY: "true"
  COUNTERFOIL_CLUSTER__BROKERS: '["kafka1:9092", "kafka2:9092", "kafka3:9092"]'
  COUNTERFOIL_CLUSTER__KAFKA__SECURITY__PROTOCOL: PLAINTEXT

services:
  kafka1:
    <<: *broker
    environment: {<<: *broker-settings, KAFKA_NODE_ID: 1, KAFKA_ADVERTISED_LISTENERS: "PLAINTEXT://kafka1:9092"}
    volumes: ["kafka1:/var/lib/kafka/data"]
  kafka2:
    <<: *broker
    environment: {<<: *broker-settings, KAFKA_NODE_ID: 2, KAFKA_ADVERTISED_LISTENERS: "PLAINTEXT://kafka2:9092"}
    volumes: ["kafka2:/var/lib/kafka/data"]
  kafka3:
    <<: *broker
    environment: {<<: *broker-settings, KAFKA_NODE_ID: 3, KAFKA_ADVERTISED_LISTENERS: "PLAINTEXT://kafka3:9092"}
    volumes: ["kafka3:/var/lib/kafka/data"]

  found:
    image: counterfoil-cluster
    build: {context: ../.., dockerfile: ops/Dockerfile, args: {FEATURES: cluster}}
    depends_on:
      kafka1: {condition: service_healthy}
      kafka2: {condition: service_healthy}
      kafka3: {condition: service_healthy}
    environment: *node-settings
    volumes: ["node1:/var/lib/counterfoil", "founding:/var/lib/counterfoil-outside"]
    entrypoint:
      - sh
      - -ec
      - |
        [ -e data/FORMAT ] || counterfoil init --origin localhost/cluster
        [ -e founded ] || { counterfoil cluster found && touch founded; }

  node1:
    <<: *node
    environment: {<<: *node-settings, COUNTERFOIL_CLUSTER__URL: "http://node1:8470"}
    ports: ["127.0.0.1:8410:8470"]
    volumes: ["node1:/var/lib/counterfoil"]
  node2:
    <<: *node
    environment: {<<: *node-settings, COUNTERFOIL_CLUSTER__URL: "http://node2:8470"}
    ports: ["127.0.0.1:8420:8470"]
    volumes: ["node2:/var/lib/counterfoil", "node1:/first:ro"]
  node3:
    <<: *node
    environment: {<<: *node-settings, COUNTERFOIL_CLUSTER__URL: "http://node3:8470"}
    ports: ["127.0.0.1:8430:8470"]
    volumes: ["node3:/var/lib/counterfoil", "node1:/first:ro"]

volumes: {kafka1: {}, kafka2: {}, kafka3: {}, founding: {}, node1: {}, node2: {}, node3: {}}

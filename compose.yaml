# Elasticsearch for `retrieval.engine: server`, on loopback:
#   export PAIRFLOW_SEARCH_URL=http://127.0.0.1:9200 PAIRFLOW_SEARCH_USER=elastic
#   export PAIRFLOW_SEARCH_PASSWORD=…
#   docker compose up --wait
services:
  elasticsearch:
    image: docker.elastic.co/elasticsearch/elasticsearch:${ELASTICSEARCH_VERSION:-9.1.0}
    environment:
      discovery.type: single-node
      cluster.routing.allocation.disk.threshold_enabled: "false"
      xpack.security.enabled: "true"
      xpack.security.http.ssl.enabled: "false"
      ELASTIC_PASSWORD: ${PAIRFLOW_SEARCH_PASSWORD:?choose a password in PAIRFLOW_SEARCH_PASSWORD}
      ES_JAVA_OPTS: -Xms1g -Xmx1g
    ports:
      - 127.0.0.1:9200:9200
    volumes:
      - indices:/usr/share/elasticsearch/data
    healthcheck:
      test: curl --silent --fail --user "elastic:$$ELASTIC_PASSWORD" http://127.0.0.1:9200/_cluster/health
      interval: 5s
      retries: 40

volumes:
  indices:

# A dask cluster on one machine. See docs/clusters.md.
#
#   docker compose up --detach --scale worker=4 scheduler worker
#   docker compose run --rm launcher
#
# Whoever can talk to the scheduler can run code on the workers, and the host's users can reach a
# container's address. So dask's own ports need TLS keys, and its HTTP ports stay on loopback.

x-common: &common
  build: .
  user: "65532:65532"  # Not 1000: the host's user of the same number could read the keys.
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  environment:
    PIPELINE_STORE: /results
    DASK_DISTRIBUTED__COMM__REQUIRE_ENCRYPTION: "True"
    DASK_DISTRIBUTED__COMM__TLS__CA_FILE: &keys /keys/keys.pem
    DASK_DISTRIBUTED__COMM__TLS__SCHEDULER__CERT: *keys
    DASK_DISTRIBUTED__COMM__TLS__WORKER__CERT: *keys
    DASK_DISTRIBUTED__COMM__TLS__CLIENT__CERT: *keys

x-health: &health
  interval: 5s
  timeout: 5s
  retries: 6
  start_period: 20s

services:
  # Makes the keys once. They last until their volume is removed.
  keys:
    <<: *common
    command:
      - sh
      - -ec
      - |
        cd /keys
        [ -e keys.pem ] && exit
        umask 077
        openssl req -x509 -newkey rsa:2048 -nodes -days 3650 -subj /CN=dask -keyout - >new.pem
        mv new.pem keys.pem
    volumes:
      - keys:/keys

  scheduler:
    <<: *common
    command:
      [dask, scheduler, --protocol, tls, --port, "8786",
       --no-dashboard, --dashboard-address, "127.0.0.1:8787"]
    volumes:
      - keys:/keys:ro
    depends_on:
      keys: {condition: service_completed_successfully}
    healthcheck:
      <<: *health
      test:
        - CMD
        - python
        - -c
        - import urllib.request as web; web.urlopen("http://127.0.0.1:8787/health")
    restart: unless-stopped

  worker:
    <<: *common
    command:
      [dask, worker, "tls://scheduler:8786", --nthreads, "1", --memory-limit, "0",
       --no-dashboard, --dashboard-address, "127.0.0.1:8790"]
    volumes:
      - results:/results
      - keys:/keys:ro
    depends_on:
      scheduler: {condition: service_healthy}
    healthcheck:
      <<: *health
      test:
        - CMD
        - python
        - -c
        - import urllib.request as web; web.urlopen("http://127.0.0.1:8790/health")
    restart: unless-stopped

  launcher:
    <<: *common
    entrypoint: [pipeline]
    command: [run, configs/high-low.yaml, --cluster, "tls://scheduler:8786"]
    volumes:
      - results:/results
      - keys:/keys:ro
      - ./configs:/project/configs:ro
    # Not on the workers: `run` would scale them back to one.
    depends_on:
      scheduler: {condition: service_healthy}

volumes:
  keys:
  results:

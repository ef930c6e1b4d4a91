# Adds dask's dashboard at http://127.0.0.1:8787. Every user of the host can read it.
#
#   docker compose -f docker-compose.yml -f docker-compose.dashboard.yml up --detach scheduler worker

services:
  scheduler:
    command: [dask, scheduler, --protocol, tls, --port, "8786", --dashboard-address, ":8787"]
    ports:
      - 127.0.0.1:8787:8787

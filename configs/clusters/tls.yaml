# A running dask scheduler that requires TLS. The files' paths are relative to this one.
address: tls://scheduler.example.org:8786
tls:
  ca_file: ca.pem
  cert: client.pem
  key: client.key

# A Dask Gateway on 127.0.0.1:18000, whose clusters are processes of this machine.

fetch() { :; }  # it comes with the extra "services"

start() {
  rm -rf clusters; mkdir clusters
  cat >gateway.py <<E
import os

c.DaskGateway.address = "127.0.0.1:18001"
c.Proxy.address = "127.0.0.1:18000"
c.DaskGateway.backend_class = "dask_gateway_server.backends.local.UnsafeLocalBackend"
c.LocalBackend.clusters_directory = "$PWD/clusters"
c.LocalBackend.cluster_start_timeout = c.LocalBackend.worker_start_timeout = 300
c.LocalBackend.cluster_heartbeat_period = c.LocalBackend.worker_status_period = 5
c.LocalBackend.cluster_heartbeat_timeout = 300  # or else two periods, which a busy machine misses
# The defaults, dask-scheduler and dask-worker, are gone since distributed 2026.6.
c.ClusterConfig.scheduler_cmd = ["dask", "scheduler"]
c.ClusterConfig.worker_cmd = ["dask", "worker"]
# Workers get the credentials of a bucket from the gateway, never from sweep. They also get our
# choice of BLAS kernels, if we have one, since another would round the results' last bit otherwise.
passed = ("AWS_", "OPENBLAS_")
c.ClusterConfig.environment = {k: v for k, v in os.environ.items() if k.startswith(passed)}
E
  echo "export GATEWAY_ADDRESS=http://127.0.0.1:18000" >env.sh
  daemon gateway dask-gateway-server --config gateway.py
  await curl -sSf --max-time 10 http://127.0.0.1:18000/api/health
}

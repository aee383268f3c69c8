"""`mlflow_server.py <folder>` runs `mlflow server` on SQLite there, and prints its URL once it answers."""

import os
import socket
import subprocess
import sys
import time
import urllib.request

with socket.create_server(("127.0.0.1", 0)) as probe:
    port = probe.getsockname()[1]
url = f"http://127.0.0.1:{port}"
options = ["--backend-store-uri", "sqlite:///mlflow.db", "--host", "127.0.0.1", "--port", str(port), "--workers", "1"]
quiet = ["--uvicorn-opts", "--log-level warning"]
# Its background jobs have no part in logging metrics, and would take CPU from both sides.
os.environ["MLFLOW_SERVER_ENABLE_JOB_EXECUTION"] = "false"
server = subprocess.Popen([sys.executable, "-m", "mlflow", "server", *options, *quiet], cwd=sys.argv[1], stdout=2)
while server.poll() is None:
    try:
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"{url}/health").close()
    except OSError:
        time.sleep(0.5)
    else:
        print(url, flush=True)
        server.wait()

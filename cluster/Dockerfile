# From the repository's root:   docker build -f cluster/Dockerfile -t my-registry/sweep .
FROM python:3.13-slim
COPY pyproject.toml README.md /source/
COPY sweep /source/sweep
RUN pip install --no-cache-dir "/source[cloud,gateway,kubernetes]" && useradd --create-home sweep
COPY cluster/dask-scheduler /usr/local/bin/
USER sweep
WORKDIR /home/sweep
ENV NUMBA_CACHE_DIR=/home/sweep/.cache/numba OPENBLAS_NUM_THREADS=1

# From the repository's root: docker build -f k8s/Dockerfile -t descant:cu126 .
# cu126 is the last build of torch with code for a V100. For CPUs, add --build-arg TORCH=cpu.
FROM python:3.11-slim-bookworm
ARG TORCH=cu126

# KubeRay's probes call wget, DeepSpeed looks for a compiler, and `evaluate` plays its references with FluidSynth.
RUN apt-get update \
    && apt-get install -y --no-install-recommends fluid-soundfont-gm fluidsynth g++ wget \
    && rm -rf /var/lib/apt/lists/*
WORKDIR /opt/descant
COPY . .
RUN pip install --no-cache-dir uv \
    && uv pip install --system --no-cache --torch-backend "$TORCH" -c constraints.txt \
       ".[platform,prepare,evaluate]" -r mlflow/requirements.txt

RUN useradd --create-home --uid 1000 descant
USER 1000
# Without this file, Ray's head probes cloud metadata services.
RUN echo '{}' > /home/descant/ray_bootstrap_config.yaml
ARG COMMIT=unknown
ENV DESCANT_COMMIT=$COMMIT RAY_USAGE_STATS_ENABLED=0 RAY_USAGE_STATS_REPORT_URL=disabled

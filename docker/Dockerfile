FROM postgres:15-bookworm AS postgres
RUN apt-get update \
    && apt-get install -y --no-install-recommends postgresql-15-cron \
    && rm -rf /var/lib/apt/lists/*
COPY --chmod=644 docker/first_start.sql /docker-entrypoint-initdb.d/

FROM python:3.15-slim-bookworm AS tool
RUN apt-get update \
    && apt-get install -y --no-install-recommends libgomp1 \
    && rm -rf /var/lib/apt/lists/* \
    && pip install --no-cache-dir uv \
    && useradd --create-home ensemble \
    && install -d -o ensemble /files
WORKDIR /app
COPY . .
RUN uv sync --locked --no-dev --no-editable --no-cache --compile-bytecode
ENV PATH=/app/.venv/bin:$PATH NUMBA_CACHE_DIR=/files/.numba
USER ensemble
WORKDIR /files
CMD ["omop-ensemble", "--help"]

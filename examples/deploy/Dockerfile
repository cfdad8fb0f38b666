# From the top of the clone: docker build --file examples/deploy/Dockerfile --tag taikit .

FROM python:3.13-slim AS build
WORKDIR /src
COPY setup.cfg pyproject.toml README.md ./
COPY taikit taikit
COPY commands commands
COPY server server
COPY schemas schemas
ARG EXTRAS=postgres,mcp
RUN python -m venv /opt/taikit && /opt/taikit/bin/pip install --no-cache-dir ".[$EXTRAS]"

FROM python:3.13-slim
COPY --from=build /opt/taikit /opt/taikit
RUN useradd --uid 10001 --create-home taikit && install --directory --owner taikit --mode 0700 /data
# By number, or Kubernetes cannot tell that it is not root.
USER 10001
WORKDIR /data
ENV PATH=/opt/taikit/bin:$PATH TAIKIT_HOME=/data TAIKIT_HOST=0.0.0.0
VOLUME /data
EXPOSE 8000
# A proxy in the container's environment would otherwise be asked for this address.
HEALTHCHECK CMD no_proxy='*' python -c "import urllib.request; urllib.request.urlopen('http://127.0.0.1:${TAIKIT_PORT:-8000}/health', timeout=5)"
CMD ["taikit", "serve"]

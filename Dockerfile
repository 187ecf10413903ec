FROM python:3.14-slim AS build
RUN pip install --no-cache-dir uv
WORKDIR /source
ENV UV_PROJECT_ENVIRONMENT=/opt/fda UV_COMPILE_BYTECODE=1 UV_LINK_MODE=copy
# Dependencies first, so that a change to the code reuses their layer.
COPY pyproject.toml uv.lock ./
RUN uv sync --locked --no-dev --no-install-project
COPY . .
RUN uv sync --locked --no-dev --no-editable

FROM python:3.14-slim
RUN useradd --uid 10001 --create-home fda
COPY --from=build /opt/fda /opt/fda
ENV PATH=/opt/fda/bin:$PATH
USER 10001
# Compile the engine's few loops into this user's cache. A worker on another kind of processor does so again.
RUN python -c "from fda_engine import loops; loops.load()"
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=5s --start-period=20s \
    CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/healthz', timeout=4)"]
CMD ["fda", "api", "--host", "0.0.0.0"]

FROM python:3.12-slim

# The mounted projects belong to another user, whose repositories git would otherwise refuse to read.
RUN apt-get update \
    && apt-get install -y --no-install-recommends git openssh-client \
    && rm -rf /var/lib/apt/lists/* \
    && git config --system safe.directory '*' \
    && useradd --create-home --uid 1000 pforge \
    && install -d -o pforge -g pforge /home/pforge/.cache /projects

RUN --mount=type=bind,target=/source pip install --no-cache-dir /source

# The containers share their environments, and so must share the interpreters that uv downloads for them.
ENV UV_PYTHON_INSTALL_DIR=/home/pforge/.cache/python
USER pforge
WORKDIR /projects
CMD ["pforge", "worker"]

FROM python:3.13-slim-trixie

# The client is for `qms backup` and `qms restore`; the fonts are for scripts that no font package brings.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends postgresql-client fonts-noto-core \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home qms \
    && install --directory --owner qms --mode 700 /data

# requirements.txt serves as constraints, so the image has the pinned versions without the development tools.
COPY . /source
RUN grep == /source/requirements.txt > /tmp/constraints.txt \
    && pip install --no-cache-dir --constraint /tmp/constraints.txt /source

ENV QMS_DATA_DIR=/data PYTHONUNBUFFERED=1
USER qms
WORKDIR /home/qms
VOLUME /data
EXPOSE 8000
CMD ["qms", "serve", "--host", "0.0.0.0"]

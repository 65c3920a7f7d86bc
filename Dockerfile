FROM python:3.13-slim-trixie

# The client is for `qms backup` and `qms restore`; the fonts are for scripts that no font package brings.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends postgresql-client fonts-noto-core \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home qms \
    && install --directory --owner qms --mode 700 /data

COPY . /source
RUN pip install --no-cache-dir --constraint /source/requirements.txt /source

ENV QMS_DATA_DIR=/data PYTHONUNBUFFERED=1
USER qms
WORKDIR /home/qms
VOLUME /data
EXPOSE 8000
CMD ["qms", "serve", "--host", "0.0.0.0"]

FROM python:3.15-slim
COPY requirements.txt pyproject.toml README.md LICENSE /source/
COPY analysis /source/analysis
COPY studyvault /source/studyvault
COPY templates /source/templates
RUN pip install --no-cache-dir -r /source/requirements.txt /source && rm -r /source \
    && useradd --create-home studyvault && install -d -o studyvault -m 700 /data /keys /backups
USER studyvault
ENV STUDYVAULT_DATA_DIR=/data STUDYVAULT_KEY_DIR=/keys NUMBA_CACHE_DIR=/data/compiled PYTHONUNBUFFERED=1
ENTRYPOINT ["studyvault"]

FROM python:3.11-slim

COPY . /source
RUN pip install --no-cache-dir --constraint /source/scripts/requirements-dev.txt \
        "/source[dashboard,s3,parquet,netcdf]" \
    && useradd --create-home --uid 65532 pipeline \
    && install --directory --owner pipeline /results /project /keys

USER pipeline
WORKDIR /project
ENV PIPELINE_STORE=/results
CMD ["pipeline", "--help"]

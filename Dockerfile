# docker build -t streamfuse .
FROM python:3.14-slim

COPY pyproject.toml README.md /src/
COPY streamfuse /src/streamfuse
RUN pip install --no-cache-dir /src \
    && rm -r /src \
    && useradd --uid 1000 --create-home --home-dir /state streamfuse

# The home folder holds the compiled kernels and what was chosen on the page.
VOLUME /state
USER streamfuse
WORKDIR /site
EXPOSE 8080
ENTRYPOINT ["streamfuse"]
CMD ["live", "--config", "site.yaml", "--web", "0.0.0.0:8080"]

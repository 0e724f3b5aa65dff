FROM python:3.15-slim

ENV PYTHONUNBUFFERED=1 PORT=5006

WORKDIR /src
COPY . .
RUN pip install --no-cache-dir -c constraints.txt . && useradd --create-home --uid 1000 lab

USER 1000
WORKDIR /home/lab
EXPOSE 5006

# /health asks a worker to compute, and gives up after eight seconds.
HEALTHCHECK --interval=30s --timeout=15s --start-period=30s \
    CMD ["python", "-c", "import http.client as h, os; c = h.HTTPConnection('127.0.0.1', int(os.environ['PORT']), timeout=12); c.request('GET', '/health'); raise SystemExit(c.getresponse().status != 200)"]

CMD ["ensemble-lab", "serve"]

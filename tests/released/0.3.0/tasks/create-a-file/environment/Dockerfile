FROM debian
WORKDIR /app
COPY app /app

# `merlon serve`, with its config in /etc/merlon and its data in /var/lib/merlon. See docs/self-hosting.md.
FROM node:24-slim AS build
WORKDIR /src
COPY . .
RUN npm ci --ignore-scripts --no-audit --no-fund && npm pack --pack-destination /tmp
RUN mkdir -p /opt/merlon && tar -xzf /tmp/merlon-*.tgz -C /opt/merlon --strip-components 1 \
  && cp package-lock.json /opt/merlon \
  && npm ci --prefix /opt/merlon --omit dev --ignore-scripts --no-audit --no-fund

FROM node:24-slim
# workerd checks an HTTPS origin against the system's authorities.
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates && rm -rf /var/lib/apt/lists/*
COPY --from=build /opt/merlon /opt/merlon
RUN ln -s /opt/merlon/dist/cli/bin.js /usr/local/bin/merlon && install -d -o node -g node /var/lib/merlon
USER node
WORKDIR /etc/merlon
VOLUME /var/lib/merlon
EXPOSE 8080
# Options after the image's name are added to these. 8 s of draining fits in the 10 that `docker stop` allows.
ENTRYPOINT ["merlon", "serve", "--host", "0.0.0.0", "--port", "8080", "--data", "/var/lib/merlon", "--drain", "8"]

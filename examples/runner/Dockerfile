# From the root of the chartsync repository: docker build -f examples/runner/Dockerfile .
FROM node:24-alpine

# As process 1, tini reaps the helpers that an interrupted git leaves behind.
RUN apk add --no-cache ca-certificates git helm tini
COPY dist /opt/chartsync

# A number, so that Kubernetes can see that it is not root.
USER 1000:1000
ENV HOME=/home/node
WORKDIR /home/node
ENTRYPOINT ["/sbin/tini", "--", "node", "/opt/chartsync/cli.js"]

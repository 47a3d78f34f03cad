import { connect } from 'node:net';
import { createWebSocketStream, WebSocketServer } from 'ws';
import { serve } from './http.js';

const [DATA, ERROR] = [0, 1];
const frame = (channel, bytes) => Buffer.concat([Buffer.of(channel), Buffer.from(bytes)]);

/**
 * A stand-in for a kubelet, which cannot run without a container runtime. It is a Node of `cluster`, and serves the
 * port-forwards that the real API server passes on.
 */
export async function startKubelet(cluster, node = 'node-1') {
  const listeners = new Map();
  const sockets = new WebSocketServer({ noServer: true, handleProtocols: () => 'v4.channel.k8s.io' });

  function forward(socket, pod, port) {
    kubelet.forwards.push({ pod, port });
    const stream = createWebSocketStream(socket, { readableObjectMode: true }).on('error', () => {});
    const portBytes = [port & 0xff, port >> 8];
    stream.write(frame(DATA, portBytes));
    stream.write(frame(ERROR, portBytes));
    const localPort = listeners.get(`${pod}:${port}`);
    if (!localPort) return stream.resume().end(frame(ERROR, `error forwarding port ${port}: connection refused`));

    const inner = connect({ port: localPort, host: '127.0.0.1', noDelay: true }).on('error', () => {});
    stream.on('data', (message) => {
      if (kubelet.intercept?.(pod, message.length - 1) === 'drop') socket.terminate();
      else if (!inner.write(message.subarray(1))) stream.pause();
    });
    inner.on('data', (bytes) => stream.write(frame(DATA, bytes)) || inner.pause());
    inner.on('drain', () => stream.resume());
    stream.on('drain', () => inner.resume());
    inner.on('close', () => stream.end());
    socket.on('close', () => inner.destroy());
  }

  const { server, port, stop } = await serve((_, response) => response.writeHead(404).end(), { tls: true });
  server.on('upgrade', (request, socket, head) => {
    const { pathname, searchParams } = new URL(request.url, 'https://localhost');
    const pod = pathname.split('/')[3];
    sockets.handleUpgrade(request, socket, head, (opened) => forward(opened, pod, Number(searchParams.get('port'))));
  });
  await cluster.api('POST', '/api/v1/nodes', {
    metadata: { name: node },
    status: {
      addresses: [{ type: 'InternalIP', address: '127.0.0.1' }],
      daemonEndpoints: { kubeletEndpoint: { Port: port } },
    },
  });

  const kubelet = {
    /** Each `{ pod, port }` that was asked for. */
    forwards: [],
    /** `(pod, length)` sees each message on its way to a Pod, and cuts the connection by returning `'drop'`. */
    intercept: undefined,
    openConnections: () => sockets.clients.size,
    /** A Pod on this Node whose `port` leads to the loopback port `to`. Without `to`, nothing listens there. */
    async runPod({ namespace, name, labels, port, portName, to, ready = true }) {
      const pods = `/api/v1/namespaces/${namespace}/pods`;
      const ports = [{ name: portName, containerPort: port }];
      const containers = [{ name: 'main', image: 'images.example.com/main', ports }];
      const spec = { nodeName: node, terminationGracePeriodSeconds: 0, containers };
      await cluster.api('POST', pods, { metadata: { name, labels }, spec });
      const conditions = [{ type: 'Ready', status: ready ? 'True' : 'False' }];
      await cluster.api('PATCH', `${pods}/${name}/status`, { status: { phase: 'Running', conditions } });
      listeners.set(`${name}:${port}`, to);
    },
    stop,
  };
  return kubelet;
}

// Gives Helm's `lookup` the cluster, and Helm no credential: a loopback server passes on reads of objects, and no more.
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { type Data, listAt, listScalars, textAt } from '../../lib/data.ts';
import { fromBase64 } from '../../model/bytes.ts';
import { READ_DENIED, READ_NOT_ANSWERED, type ReadOnlyAccess } from '../../model/cluster.ts';
import type { Ask } from './api.ts';

const NAME = '[\\w@-][\\w.:@-]*';
const DISCOVERY = new RegExp(`^/(version|api|apis|api/v1|apis/${NAME}/${NAME})$`);
/** Not subresources, through which a GET can reach a container or a node. */
const OBJECTS = new RegExp(`^/(api/v1|apis/${NAME}/${NAME})(/namespaces/${NAME})?/(?!watch/)${NAME}(/${NAME})?$`);

type Reply = [status: number, body: Data];

function failure(code: number, reason: string, message: string): Reply {
  return [code, { apiVersion: 'v1', kind: 'Status', status: 'Failure', code, reason, message }];
}

function listDataValues(reply: Data): string[] {
  const kind = textAt(reply, 'kind').replace(/List$/, '');
  if (kind !== 'Secret' && kind !== 'ConfigMap') return [];
  const texts = [reply, ...listAt(reply, 'items')].flatMap((object) => listScalars((object as Data).data));
  return kind === 'Secret' ? texts.map(fromBase64) : texts;
}

export async function openReadOnly(ask: Ask): Promise<ReadOnlyAccess> {
  // Other users of the machine can reach the port, and cannot read the kubeconfig that holds this.
  const prefix = `/${randomUUID()}`;
  const contents = new Set<string>();
  const discovered = new Map<string, Promise<Reply>>();

  async function read(path: string): Promise<Reply> {
    const { value, refusal } = await ask(path).catch(() => ({ value: undefined, refusal: undefined }));
    if (refusal?.kind === 'not-found') return failure(404, 'NotFound', refusal.message);
    if (!value) return failure(403, 'Forbidden', refusal?.kind === 'denied' ? READ_DENIED : READ_NOT_ANSWERED);
    for (const text of listDataValues(value)) contents.add(text);
    return [200, value];
  }

  async function replyTo(method: string | undefined, url: string): Promise<Reply> {
    const [path = ''] = method === 'GET' && url.startsWith(prefix) ? url.slice(prefix.length).split('?') : [];
    if (OBJECTS.test(path)) return read(path);
    if (!DISCOVERY.test(path)) return failure(403, 'Forbidden', READ_DENIED);
    // Helm discovers anew for each call of lookup.
    const reply = discovered.get(path) ?? read(path);
    discovered.set(path, reply);
    return reply;
  }

  const server = createServer(async ({ method, url = '' }, response) => {
    const [status, body] = await replyTo(method, url);
    response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const folder = mkdtempSync(join(tmpdir(), 'chartsync-lookup-'));
  const kubeconfig = join(folder, 'kubeconfig');
  const address = `http://127.0.0.1:${(server.address() as AddressInfo).port}${prefix}`;
  const config = {
    'current-context': 'read-only',
    contexts: [{ name: 'read-only', context: { cluster: 'read-only' } }],
    clusters: [{ name: 'read-only', cluster: { server: address } }],
  };
  writeFileSync(kubeconfig, JSON.stringify({ apiVersion: 'v1', kind: 'Config', ...config }), { mode: 0o600 });
  return {
    kubeconfig,
    contents,
    async close() {
      rmSync(folder, { recursive: true, force: true });
      server.close().closeAllConnections();
    },
  };
}

import { request } from './http.js';

const base64 = (text) => Buffer.from(text).toString('base64');
const keyAfter = (key) => base64(`${Buffer.from(key, 'base64')}\0`);
const EVERYTHING = { key: base64('/registry/'), range_end: base64('/registry0') };
/** etcd takes no more in one transaction. */
const MAX_OPERATIONS = 128;
/** A reply may hold 4 MiB. */
const PAGE_SIZE = 500;
/** The API server keeps these current itself. */
const ITS_OWN = /^\/registry\/(ranges|masterleases|leases\/kube-system)\//;

/**
 * Notes what the API server has stored in etcd, and gives the function that brings that state back.
 * Deleting through the API would not do: a namespace never goes without its controller, nor an object with a finalizer.
 */
export async function snapshotOf(etcdUrl) {
  async function call(operation, body) {
    const reply = await request(`${etcdUrl}/v3/kv/${operation}`, { method: 'POST', body: JSON.stringify(body) });
    if (reply.status !== 200) throw new Error(`etcd refused a ${operation}: ${reply.status} ${reply.text}`);
    return reply.json;
  }

  async function stored(options) {
    const kvs = [];
    for (let page = { more: true }, { key } = EVERYTHING; page.more; key = keyAfter(kvs.at(-1).key)) {
      page = await call('range', { ...EVERYTHING, key, limit: PAGE_SIZE, ...options });
      kvs.push(...(page.kvs ?? []));
    }
    const entries = kvs.filter(({ key }) => !ITS_OWN.test(Buffer.from(key, 'base64').toString()));
    return new Map(entries.map(({ key, value }) => [key, value]));
  }

  async function commit(operations) {
    while (operations.length > 0) await call('txn', { success: operations.splice(0, MAX_OPERATIONS) });
  }

  const before = await stored();
  return async function restore() {
    // The new objects go first, unread, since they can be large.
    const added = [...(await stored({ keys_only: true })).keys()].filter((key) => !before.has(key));
    await commit(added.map((key) => ({ request_delete_range: { key } })));
    const now = await stored();
    const changed = [...before].filter(([key, value]) => now.get(key) !== value);
    await commit(changed.map(([key, value]) => ({ request_put: { key, value } })));
  };
}

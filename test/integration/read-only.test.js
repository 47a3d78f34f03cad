import { existsSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { openReadOnly } from '../../src/clients/kube/read-only.ts';
import { request } from '../support/http.js';

test("lookup's server passes on reads of objects, and nothing else", async () => {
  const asked = [];
  const access = await openReadOnly(async (path) => {
    asked.push(path);
    return { value: { kind: 'Secret', data: { password: btoa('content') } } };
  });
  const { server } = JSON.parse(readFileSync(access.kubeconfig, 'utf8')).clusters[0].cluster;
  const { origin, pathname } = new URL(server);
  const statusOf = async (method, path) => (await request(origin, { method, path })).status;
  const secret = '/api/v1/namespaces/a/secrets/b';
  try {
    expect(await statusOf('GET', `${pathname}${secret}?watch=true`)).toBe(200);
    const refused = [
      ['GET', secret],
      ['DELETE', pathname + secret],
      ['GET', `${pathname}/api/v1/namespaces/a/pods/b/log`],
      ['GET', `${pathname}/api/v1/nodes/a/proxy`],
      ['GET', `${pathname}/api/v1/namespaces/a/pods/..`],
      ['GET', `${pathname}/api/v1/watch/pods`],
    ];
    for (const [method, path] of refused) expect(await statusOf(method, path), path).toBe(403);
    expect([asked, [...access.contents]]).toEqual([[secret], ['content']]);
  } finally {
    await access.close();
  }
  expect(existsSync(access.kubeconfig)).toBe(false);
});

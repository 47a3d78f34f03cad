import { describe, expect, test } from 'vitest';
import { BUNDLED_REGISTRY } from '../../../src/model/location.ts';
import { inferRegistry, UNSEEN_REGISTRY } from '../../../src/targets/epinio/observe.ts';
import { readApiAppChart } from '../../../src/targets/epinio/replies.ts';

const OURS = '[chartsync v1] owner=acme source=charts';
const A = 'oci://a.example.com/apps';
const B = 'oci://b.example.com/apps';

function shown(name, helm_repo, description, day = 1) {
  const meta = { name, createdAt: `2026-01-0${day}T00:00:00Z` };
  return readApiAppChart({ meta, description, helm_repo, helm_chart: `epinio_appchart_${name}:1.0.0` });
}

describe("Epinio's registry", () => {
  const pushed = (name, registry, day) => shown(name, registry, `${OURS} digest=v1:sha256:00`, day);
  const underAnotherName = readApiAppChart({
    meta: { name: 'b' },
    helm_repo: A,
    helm_chart: 'epinio_appchart_a:1.0.0',
  });

  test.each([
    ['is unseen with no AppCharts', [], UNSEEN_REGISTRY],
    ["is told by somebody else's pushed chart", [shown('a', A)], A],
    ['is not told by a Helm repository', [shown('a', 'https://a.example.com')], UNSEEN_REGISTRY],
    ["is not told by an AppChart that points at another's chart", [underAnotherName], UNSEEN_REGISTRY],
    ['is not told by an external chart of ours that looks pushed', [shown('a', A, OURS)], UNSEEN_REGISTRY],
    ['is the one that we pushed to', [pushed('a', A), shown('b', B, '', 2), shown('c', BUNDLED_REGISTRY)], A],
    ['is the one of a pending push', [shown('a', A, `${OURS} push=pending`), shown('b', B, '', 2)], A],
    ['is the newer one after a move', [pushed('a', B, 3), pushed('b', A), pushed('c', A, 2)], B],
    ['is the bundled one when in doubt', [shown('a', BUNDLED_REGISTRY), shown('b', B, '', 2)], BUNDLED_REGISTRY],
  ])('%s', (_, charts, expected) => {
    expect(inferRegistry(charts)).toBe(expected);
  });
});

test.each(['standard', 'stateful', 'gateway-api-application'])('%s is untouchable unless we made it', (name) => {
  expect(shown(name, '', 'Shipped').live.untouchable.fact).toBe("it belongs to Epinio's own Helm release");
  expect(shown(name, '', OURS).live.untouchable).toBeUndefined();
});

test('an AppChart with marks of a newer format is untouchable', () => {
  expect(shown('web', '', '[chartsync v4] owner=acme').live.untouchable.fact).toContain('takes a newer chartsync');
});

test('the revision changes when the AppChart is made anew, and not when an app starts to use it', () => {
  const revision = (reply) => readApiAppChart({ meta: { name: 'web', createdAt: 'first' }, ...reply }).live.revision;
  expect(revision({ bound_apps: true })).toBe(revision({}));
  expect(revision({ meta: { name: 'web', createdAt: 'second' } })).not.toBe(revision({}));
});

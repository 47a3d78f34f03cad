// What the cluster shows of some apps of one namespace, in one or two requests for all of them.

import { releaseName } from '../epinio/release.ts';
import { type Data, readLabel, textAt } from '../lib/data.ts';
import { createMemo } from '../lib/memo.ts';
import type { App } from '../model/appchart.ts';
import type { Answer, Cluster, Selection } from '../model/cluster.ts';
import { type AppFacts, type EvidenceLevel, isAtLeast, type RoutingCertificate } from '../model/evidence.ts';
import { UserError } from '../model/problem.ts';
import { groupBy } from '../model/records.ts';
import { lastRelease, readAppData, readCertificates } from './releases.ts';

const APP = 'app.kubernetes.io/name';
const ORIGIN = 'epinio.io/configuration-origin';
const LABEL_VALUE = /^(?=.{1,63}$)[A-Za-z0-9]([\w.-]*[A-Za-z0-9])?$/;

type Reader = (namespace: string, apps: readonly App[], level: EvidenceLevel) => Promise<AppFacts[]>;

export function appFactsReader(cluster: Cluster): Reader {
  const origins = createMemo<Promise<Map<string, string>>>();
  const routing = createMemo<Promise<RoutingCertificate[]>>();
  const chartLabels = createMemo<Promise<Map<string, string>>>();

  /** The rights were there a moment ago. To go on without the answer would take a deployed app for a new one. */
  async function list(plural: string, namespace: string, selection: Selection): Promise<Data[]> {
    const { value, refusal }: Answer<Data[]> = await cluster.list({ apiVersion: 'v1', plural, namespace }, selection);
    if (value) return value;
    const fact = `the cluster could not list ${plural} in the namespace ${namespace}: ${refusal.message}`;
    throw new UserError(fact, 'try again, or choose less with --evidence');
  }

  async function secretsBy(label: string, values: readonly string[], namespace: string, others: string) {
    const usable = values.filter((value) => LABEL_VALUE.test(value));
    const labels = `${others},${label} in (${usable.join(',')})`;
    return groupBy(usable.length > 0 ? await list('secrets', namespace, { labels }) : [], (each) =>
      readLabel(each, label),
    );
  }

  /** Only the metadata: the content of a configuration is never read. */
  const originsIn = (namespace: string) =>
    origins([namespace], async () => {
      const secrets = await list('secrets', namespace, { labels: ORIGIN, metadataOnly: true });
      return new Map(secrets.map((secret) => [textAt(secret, 'metadata', 'name'), readLabel(secret, ORIGIN)]));
    });

  const certificatesIn = (namespace: string) =>
    routing([namespace], async () =>
      readCertificates(await list('secrets', namespace, { labels: 'epinio.io/routing' })),
    );

  /** By release. A hook or a kept Service may have an older label, so Services that disagree tell nothing. */
  const chartLabelsIn = (namespace: string) =>
    chartLabels([namespace], async () => {
      const services = await list('services', namespace, { labels: 'helm.sh/chart', metadataOnly: true });
      const byRelease = groupBy(services, (each) =>
        textAt(each, 'metadata', 'annotations', 'meta.helm.sh/release-name'),
      );
      const labels = [...byRelease].map(([release, own]) => {
        const [label = '', ...others] = new Set(own.map((service) => readLabel(service, 'helm.sh/chart')));
        return [release, others.length > 0 ? '' : label] as const;
      });
      return new Map(labels);
    });

  return async (namespace, apps, level) => {
    if (level === 'samples') return apps.map(() => ({ level }));
    if (!isAtLeast(level, 'releases')) {
      const labels = await chartLabelsIn(namespace);
      return apps.map(({ name }) => ({ level, chartLabel: labels.get(releaseName(name)) || undefined }));
    }
    const names = apps.map(({ name }) => name);
    const [revisions, secrets, services, certificates] = await Promise.all([
      secretsBy('name', names.map(releaseName), namespace, 'owner=helm,status!=superseded'),
      secretsBy(APP, names, namespace, 'epinio.io/area in (environment,scaling,configuration)'),
      originsIn(namespace),
      certificatesIn(namespace),
    ]);
    return names.map((name) => {
      const stored = revisions.get(releaseName(name)) ?? [];
      const release = lastRelease(stored);
      const data = readAppData(secrets.get(name) ?? [], services);
      return { level, release, isUnreadable: stored.length > 0 && !release, data, certificates };
    });
  };
}

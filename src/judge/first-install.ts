// A change can suit every deployed app and still fail a new one. So apps that do not exist are tried as well.

import { textAt } from '../lib/data.ts';
import type { App } from '../model/appchart.ts';
import { answerToRead } from '../model/cluster.ts';
import type { Evidence } from '../model/evidence.ts';
import { blamesChange, isFailure, isGap } from '../model/finding.ts';
import type { ReviewRequest } from '../model/planner.ts';
import { UserError } from '../model/problem.ts';
import { describeRefusals } from '../model/setting.ts';
import type { Verdict } from '../model/verdict.ts';
import { distinct } from './verdict.ts';

const NEW_APP = 'zq7newapplication';
const MIN_NAME_LENGTH = 3;
/** Each costs a few access reviews. */
const MAX_NAMESPACES_TRIED = 20;

/** A new AppChart may be meant for other namespaces than the one that it was tried in. */
const OF_THE_NAMESPACE: readonly string[] = [
  'object-refused',
  'name-taken',
  'pod-refused',
  'pod-unschedulable',
  'reference-missing',
];

/** A namespace in which to try the first install of a new app: one of these apps', or else any of Epinio's. */
export async function findNamespace({ level, open }: Evidence, apps: readonly App[]): Promise<string | undefined> {
  if (!open) return undefined;
  const { cluster, levelIn } = await open();
  let candidates = apps.map(({ namespace }) => namespace);
  if (apps.length === 0) {
    const selection = { labels: 'app.kubernetes.io/component=epinio-namespace', metadataOnly: true };
    const listed = answerToRead(
      await cluster.list({ apiVersion: 'v1', plural: 'namespaces' }, selection),
      "Epinio's namespaces",
    );
    if (listed.gap?.kind === 'failure') throw new UserError(listed.gap.fact);
    candidates = listed.gap ? [] : listed.value.map((each) => textAt(each, 'metadata', 'name'));
  }
  for (const namespace of [...new Set(candidates)].sort().slice(0, MAX_NAMESPACES_TRIED)) {
    if ((await levelIn(namespace)) === level) return namespace;
  }
  return undefined;
}

/** One with no settings, and one with those of the app that has most. No name is longer than a real app's. */
export function inventApps({ declared, apps, spec }: ReviewRequest, namespace: string): App[] {
  const shortest = apps.reduce((least, { name }) => Math.min(least, name.length), NEW_APP.length);
  const name = NEW_APP.slice(0, Math.max(MIN_NAME_LENGTH, shortest));
  const hasRoutes = apps.length === 0 || apps.some(({ routes }) => routes.length > 0);
  const plain = {
    namespace,
    name,
    chart: declared.name,
    settings: {},
    routes: hasRoutes ? [`${name}.example.com`] : [],
  };
  const [busiest] = apps.toSorted((a, b) => Object.keys(b.settings).length - Object.keys(a.settings).length);
  const settings = busiest?.settings ?? {};
  const isUsable = Object.keys(settings).length > 0 && describeRefusals(spec.settings, settings).length === 0;
  return isUsable ? [plain, { ...plain, settings }] : [plain];
}

/** `findings` block the change. What holds only in the namespace that was tried becomes a note of the plan. */
export function judgeFirstInstall({ declared, live }: ReviewRequest, verdicts: readonly Verdict[]) {
  const findings = distinct(verdicts.flatMap((verdict) => verdict.findings));
  // The contract judges the templates of a new AppChart, and a full quota is no fault of a chart.
  const faults = findings
    .filter(blamesChange)
    .filter(({ code }) => code !== 'quota-exceeded' && (live || code !== 'render-fails'));
  const local = faults.filter(({ code }) => !live && OF_THE_NAMESPACE.includes(code));
  const contested = findings.filter(isGap).filter(({ code }) => code === 'name-contested');
  const where = `a new app of ${declared.name} could not be installed in the namespace ${verdicts[0]?.app.namespace}`;
  return {
    findings: [...faults.filter((each) => !local.includes(each)), ...findings.filter(isFailure)],
    notes: [...local, ...contested].map(({ fact }) => `${where}: ${fact}`),
  };
}

import { isDeepStrictEqual as equal } from 'node:util';
import { ACTIONS } from './scene.js';

const NAMES = Object.keys(ACTIONS);
const isTagOf = (name) => (tag) => tag.startsWith(`epinio_appchart_${name}:`);
const only = (record, keeps) => Object.fromEntries(Object.entries(record).filter(([key]) => keeps(key)));
const partOf = ({ appCharts, tags }, name) => [appCharts[name], only(tags, isTagOf(name))];

function notOurs({ appCharts, tags }) {
  return {
    appCharts: only(appCharts, (name) => !NAMES.includes(name)),
    tags: only(tags, (tag) => !NAMES.some((name) => isTagOf(name)(tag))),
    added: [appCharts.web?.labels?.team, appCharts.web?.annotations?.note],
  };
}

async function canBePulled({ registry, registryNamespace }, helmChart) {
  const [repository, tag] = helmChart.split(':');
  const base = `/v2/${registryNamespace}/${repository}`;
  const { status, json } = await registry.request('GET', `${base}/manifests/${tag}`);
  if (status !== 200) return false;
  const blobs = [json.config, ...json.layers].map(({ digest }) => registry.request('HEAD', `${base}/blobs/${digest}`));
  return (await Promise.all(blobs)).every((blob) => blob.status === 200);
}

/** What is wrong with an installation, however far a run has come. `start` is its state before the run. */
export async function unsafeFacts(installation, now, start) {
  const facts = equal(notOurs(now), notOurs(start)) ? [] : ['something that is not ours has changed'];
  for (const name of NAMES.filter((each) => ACTIONS[each] !== 'delete')) {
    const spec = now.appCharts[name]?.spec;
    if (spec?.helmRepo && !(await canBePulled(installation, spec.helmChart))) {
      facts.push(`${name} points at a missing chart`);
    }
  }
  return facts;
}

/** Where a run's report and exit status differ from what happened. `goal` is the state after a run without faults. */
export function untrueFacts({ status, stdout, stderr }, now, { start, goal }) {
  if (/\n\s+at |\\n\s+at |bug in chartsync/.test(stdout + stderr)) return ['it printed a stack'];
  const { changes, problems } = JSON.parse(stdout);
  const facts = NAMES.flatMap((name) => {
    const { outcome, action, detail = '' } = changes.find((change) => change.name === name) ?? {};
    const isDone = equal(partOf(now, name), partOf(goal, name));
    if (action && ![ACTIONS[name], 'blocked'].includes(action)) return `${name} was planned as ${action}`;
    if (outcome === 'done') return isDone ? [] : `${name} is reported done, and is not`;
    if (outcome !== 'failed') {
      return equal(partOf(now, name), partOf(start, name)) ? [] : `${name} is reported untouched, and is not`;
    }
    return isDone && !detail.includes('wholly done') ? `${name} is reported failed, and is done` : [];
  });
  const reportsSuccess = changes.every(({ outcome }) => outcome === 'done') && problems.length === 0;
  if (status !== (reportsSuccess ? 0 : 1)) facts.push(`its report does not fit the exit status ${status}`);
  if (status === 0 && !equal(now, goal)) facts.push('it exited with 0, and not all is in place');
  if (/after planning/.test(stdout)) facts.push("it took its own write for another's");
  return facts;
}

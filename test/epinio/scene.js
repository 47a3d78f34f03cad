import { dump } from 'js-yaml';
import { applicationChart } from '../support/epinio.js';
import { syncedRepo } from '../support/repository.js';

export const NAMESPACE = 'workspace';

export const appOf = (name, chart, rest) => ({ namespace: NAMESPACE, name, chart, ...rest });

/** A repository of one external AppChart, which chartsync applies to the cluster. */
export async function declared(epinio, name, options) {
  const repo = await syncedRepo({ 'README.md': '' }, { ...epinio.installation.options, ...options });
  const metadata = { name, annotations: { 'chartsync/in-use': 'update' } };
  const write = (spec) =>
    repo.commit({
      'appchart.yaml': dump({ apiVersion: 'application.epinio.io/v1', kind: 'AppChart', metadata, spec }),
    });

  /** Gives the change as chartsync made it, and throws if it did not. */
  async function apply(spec, more) {
    await write(spec);
    const { changes, problems } = await repo.apply(more);
    const change = changes.find((each) => each.name === name);
    if (change?.outcome !== 'done') throw new Error(`${name} was not applied: ${JSON.stringify([change, problems])}`);
    return change;
  }

  return {
    apply,
    /** Gives the whole plan. */
    plan: async (spec, more) => (await write(spec)) && repo.plan(more),
    /** Publishes an `applicationChart`, and gives the spec that points at its tarball. */
    tarball: async (version, files, spec) => ({
      helmChart: await epinio.charts.publish(applicationChart(name, version, files)),
      ...spec,
    }),
  };
}

import { applicationChart } from '../support/epinio.js';
import { tools } from '../support/index.js';
import { specText, syncedRepo } from '../support/repository.js';

export const NAMESPACE = 'workspace';

export const appOf = (name, chart, rest) => ({ namespace: NAMESPACE, name, chart, ...rest });

/** A chart with no Pods to wait for. */
export const bareChart = (name, version = '1.0.0') => ({
  'Chart.yaml': `apiVersion: v2\nname: ${name}\nversion: ${version}\n`,
  'templates/note.yaml': 'apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: r{{ .Release.Name }}\n',
});

/** A repository that declares the external AppChart `name`, with the cluster as its target. */
export async function declared(epinio, name) {
  const repo = await syncedRepo({}, epinio.installation.options);
  const annotations = { 'chartsync/in-use': 'update' };

  async function run(command, spec, options) {
    repo.write({ 'appchart.yaml': specText(name, spec, { annotations }) });
    const { changes, problems } = await repo[command](options);
    return { ...changes.find((change) => change.name === name), problems };
  }

  return {
    /** Renders the charts, and gives the change. */
    plan: (spec) => run('plan', spec, { noRender: false, offline: false, helm: tools.helm3, showValues: true }),
    /** Whatever it does to the apps. */
    async apply(spec) {
      const change = await run('apply', spec, { allowBreaking: true });
      if (change.outcome !== 'done') throw new Error(`${name} was not applied: ${JSON.stringify(change)}`);
      return change;
    },
    /** Publishes an `applicationChart`, and gives a spec that points at its tarball. */
    tarball: async (version, files, spec) => ({
      helmChart: await epinio.charts.publish(applicationChart(name, version, files)),
      ...spec,
    }),
  };
}

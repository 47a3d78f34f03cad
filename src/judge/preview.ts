// One app's next deploy, in a form that may be printed.

import type { Deploy, Side } from '../epinio/deploy.ts';
import { deployedStateOf } from '../epinio/deployed.ts';
import { nextDeploysTo } from '../epinio/reuse.ts';
import { type Capabilities, sampleCapabilities } from '../kube/capabilities.ts';
import type { App } from '../model/appchart.ts';
import type { Evidence } from '../model/evidence.ts';
import type { Result } from '../model/reason.ts';
import { HIDDEN } from '../report/vocabulary.ts';
import { capabilitiesOf } from './renderers.ts';

export interface Preview extends Deploy {
  capabilities: Capabilities;
}

/**
 * What Epinio would hand to Helm, with the values that it reuses. The environment is replaced
 * before anything is rendered, so no template can show it. Render it without the cluster, or a `lookup` could.
 */
export async function previewDeploy(
  { evidence, epinioVersion }: { evidence: Evidence; epinioVersion?: string },
  app: App,
  next: Side,
): Promise<Result<Preview, 'setting-refused'>> {
  const opened = await evidence.open?.();
  const [facts = { level: 'samples' }] = (await opened?.readApps([app])) ?? [];
  const { deployed } = await deployedStateOf(facts, { next });
  const { value, failure } = nextDeploysTo(next, epinioVersion, opened?.facts.classes)(app, facts, deployed);
  if (failure) return { failure };
  const { chart, release } = value.reused?.isCertain ? value.reused : value.fresh;
  const env = release.epinio.env.map((entry, index) => ({ ...entry, name: `HIDDEN_${index + 1}`, value: HIDDEN }));
  const epinio = facts.release || facts.data ? { ...release.epinio, env } : release.epinio;
  const capabilities = opened ? capabilitiesOf(opened.facts) : sampleCapabilities(chart);
  return { value: { chart, release: { ...release, epinio }, capabilities } };
}

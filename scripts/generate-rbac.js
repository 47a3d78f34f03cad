// examples/rbac, from the identities that `chartsync setup` installs.
import { dump } from 'js-yaml';

const SETTINGS = { namespace: 'epinio' };
const NOTICE = `chartsync setup installs the same, for whatever namespace Epinio has. See docs/guides/set-up.md.
Written by scripts/generate.js from src/commands/setup/identities.ts. Edit that.`;

const PURPOSES = {
  plan: `An identity for plan, status and import, which pull requests may have. It reads no Secret and writes nothing.
It gets stored charts from the chart server, so that has to be installed.`,
  apply: "An identity for apply and watch. It reads the registry's login, so keep it away from pull requests.",
  'dry-run': `An identity for plans at the evidence level dry-run. It reads every Secret, so keep it away from pull requests.

RBAC has no verb for dry runs, so the last ClusterRole could really write, and only the policy would stop it. A cluster
can refuse the policy and take the rest. So this file does not bind that role, and by itself gives the level releases.
"chartsync setup --identity dry-run" binds it once it has seen the policy in force.`,
  rollout: `An identity for rollout, and for status with releases and health. It reads every Secret and Pod, so keep it away
from pull requests. All that it can write in the cluster is one Lease; Epinio does the deploys.`,
};

const comment = (text, indent = '') => text.replace(/^/gm, `${indent}# `).replace(/ $/gm, '');

function documentOf({ rules, ...object }, rights) {
  const ruleText = (rule) => {
    const { why } = rights.find(({ why: _, ...right }) => JSON.stringify(right) === JSON.stringify(rule));
    return `${comment(why, '  ')}\n${dump([rule], { flowLevel: 2, lineWidth: -1 }).replace(/^(?=.)/gm, '  ')}`;
  };
  return dump(object, { lineWidth: -1, noRefs: true }) + (rules ? `rules:\n${rules.map(ruleText).join('')}` : '');
}

/** The content of each file, by its path. */
export function rbacFiles({ identityManifests, listRights, DRY_RUN_WRITES }) {
  const entries = Object.entries(PURPOSES).map(([name, purpose]) => {
    const { objects, guarded } = identityManifests(name, SETTINGS);
    const rights = [...Object.values(listRights(name, SETTINGS)).flat(), ...DRY_RUN_WRITES];
    const documents = [...(guarded?.policy ?? []), ...objects].map((object) => documentOf(object, rights));
    return [`examples/rbac/${name}.yaml`, `${comment(`${purpose}\n\n${NOTICE}`)}\n${documents.join('---\n')}`];
  });
  return Object.fromEntries(entries);
}

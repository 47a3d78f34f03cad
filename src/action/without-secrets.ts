import type { Plan } from '../model/plan.ts';
import type { Secrets } from '../model/runtime.ts';

const OUR_OWN_WORDS = ['command', 'kind', 'action', 'outcome', 'edit', 'severity'];

/** The runner's masks miss a comment, and a secret that rendering has escaped or cut. This also covers diffs. */
export function withoutSecrets(plan: Plan, secrets: Secrets): Plan {
  return JSON.parse(JSON.stringify(plan), (key, value) =>
    typeof value === 'string' && !OUR_OWN_WORDS.includes(key) ? secrets.redact(value) : value,
  );
}

// What a reviewer must see without opening a fold, and what may wait in one.
import type { Change } from '../model/plan.ts';
import type { Problem } from '../model/problem.ts';
import { groupBy } from '../model/records.ts';

/** No app runs worse for one of these. A warning of any other rule stays in view. */
const COSMETIC_RULES = ['pod-label', 'pod-annotation', 'setting-unread', 'setting-ignored', 'spec-copy', 'spread-zone'];

export function isCosmetic({ severity, rule }: Problem): boolean {
  return severity === 'warning' && COSMETIC_RULES.includes(rule);
}

export interface Risk {
  appChart: string;
  text: string;
  /** Empty when the text names them. */
  apps: string[];
}

/** Each risk of a change once, though its apps may fall into several groups. */
export function risksOf({ name, impact }: Change): Risk[] {
  const entries = (impact?.groups ?? []).flatMap(({ apps, risks = [] }) => risks.map((text) => ({ text, apps })));
  return [
    ...[...groupBy(entries, ({ text }) => text)].map(([text, alike]) => ({
      appChart: name,
      text,
      apps: alike.flatMap(({ apps }) => apps),
    })),
    ...(impact?.notCompared
      ? [{ appChart: name, text: `the effect on apps was not compared: ${impact.notCompared}`, apps: [] }]
      : []),
  ];
}

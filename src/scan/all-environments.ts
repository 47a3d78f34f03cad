import { canonicalJson } from '../lib/canonical-json.ts';
import type { DeclaredAppChart } from '../model/appchart.ts';
import { isPinned } from '../model/environments.ts';
import { type Problem, problemsOf, warning } from '../model/problem.ts';
import { groupBy } from '../model/records.ts';
import { configure } from '../options/config.ts';
import type { Options } from '../options/table.ts';
import { readLock } from './lock.ts';
import { type Scanning, scanEnvironment } from './pinned.ts';
import { scan } from './scan.ts';

/** One form of an AppChart, with the environments that have it so. None are named where there is no other form. */
export interface Form {
  declared: DeclaredAppChart;
  environments: string[];
}

export interface WholeScan {
  forms: Form[];
  problems: Problem[];
  notes: string[];
}

/** Places a finding about one form. The place of a pinned chart's fault is in its commit, and not in the work tree. */
export function aboutForm({ declared: { pinnedAt }, environments }: Form, problem: Problem): Problem[] {
  const where = environments.join(', ');
  if (!pinnedAt) return [where ? { ...problem, message: `${problem.message} (in ${where})` } : problem];
  // A warning can only be fixed in the work tree, where it is reported if it is still there.
  if (problem.severity !== 'error') return [];
  return [{ ...problem, message: `${problem.message} (in ${where}, as pinned at ${pinnedAt.slice(0, 7)})` }];
}

function distinctForms(found: { declared: DeclaredAppChart; env: string }[]): Form[] {
  return [...groupBy(found, ({ declared }) => declared.name).values()].flatMap((ofName) => {
    const groups = groupBy(ofName, ({ declared: { spec, chart, skippedRules } }) =>
      canonicalJson([spec, chart?.digest, skippedRules]),
    );
    return [...groups.values()].flatMap((group) => {
      const first = group.find(({ declared }) => !declared.pinnedAt) ?? group[0];
      const environments = [...new Set(group.map(({ env }) => env))];
      const isEverywhere = ofName.every(({ env }) => environments.includes(env)) && !first?.declared.pinnedAt;
      return first ? [{ declared: first.declared, environments: isEverywhere ? [] : environments }] : [];
    });
  });
}

function unusedEntries({ repository }: Scanning): Problem[] {
  return readLock(repository)
    .filter(({ environment }) => !isPinned(repository.environments, environment))
    .map(({ name, environment, place }) =>
      warning(
        'lock',
        `${environment} is not a pinned environment, so this entry of ${name} has no effect; remove it`,
        place,
      ),
    );
}

/** Reads what every environment has, or the one in `given`, and what a promotion would give those that are pinned. */
export async function scanAllEnvironments(scanning: Scanning, given: Partial<Options>): Promise<WholeScan> {
  const { repository, remote } = scanning;
  if (!repository.environments) {
    const { appCharts, problems } = await scan(repository, scanning.options, remote);
    return { forms: appCharts.map((declared) => ({ declared, environments: [] })), problems, notes: [] };
  }
  const found: { declared: DeclaredAppChart; env: string }[] = [];
  const problems: Problem[] = [];
  const notes: string[] = [];
  for (const env of given.env ? [given.env] : repository.environments.byName.keys()) {
    const { options } = configure(repository, { ...given, env });
    const scans = [await scan(repository, options, remote)];
    try {
      problems.push(...unusedEntries(scanning));
      if (isPinned(repository.environments, env)) {
        const pinned = await scanEnvironment({ ...scanning, options });
        scans.push(pinned);
        notes.push(...pinned.notes);
      }
    } catch (thrown) {
      problems.push(...problemsOf(thrown, 'lock'));
    }
    found.push(...scans.flatMap(({ appCharts }) => appCharts.map((declared) => ({ declared, env }))));
    problems.push(...scans.flatMap((each) => each.problems));
  }
  return { forms: distinctForms(found), problems, notes };
}

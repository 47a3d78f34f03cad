import { canonicalJson } from '../lib/data.ts';
import type { DeclaredAppChart } from '../model/appchart.ts';
import { type Problem, problemsOf, warning, withRemark, withWayOut } from '../model/problem.ts';
import { groupBy } from '../model/records.ts';
import { isPinned } from '../model/repository.ts';
import { configure } from '../options/config.ts';
import type { Options } from '../options/table.ts';
import { readLock } from './lock.ts';
import { type ScanContext, scanEnvironment } from './pinned.ts';
import { scan } from './scan.ts';

/** An AppChart as some environments have it. `environments` is empty when all of them have it so. */
export interface EnvironmentVariant {
  declared: DeclaredAppChart;
  environments: string[];
}

interface AllEnvironmentsScan {
  variants: EnvironmentVariant[];
  problems: Problem[];
  notes: string[];
}

interface VariantFinding {
  variant: EnvironmentVariant;
  problem: Problem;
}

/** The place of a pinned chart's fault is in its commit, and not in the work tree. */
function placeInPin({ variant: { declared, environments }, problem }: VariantFinding): Problem[] {
  // A warning can only be fixed in the work tree, where it is reported if it is still there.
  if (!declared.pinnedAt || problem.severity !== 'error') return [];
  const where = `in ${environments.join(', ')}, as pinned at ${declared.pinnedAt.slice(0, 7)}`;
  return [withRemark(problem, where)];
}

/** Reports a fault of the work tree once, and names its environments unless each variant of the AppChart has it. */
export function placeFindings(variants: EnvironmentVariant[], findings: VariantFinding[]): Problem[] {
  const isInWorkTree = ({ declared }: EnvironmentVariant) => !declared.pinnedAt;
  const variantsByName = groupBy(variants, ({ declared }) => declared.name);
  const alike = groupBy(
    findings.filter(({ variant }) => isInWorkTree(variant)),
    ({ variant, problem }) => canonicalJson([variant.declared.name, problem]),
  );
  const once = [...alike.values()].flatMap(([first, ...others]) => {
    if (!first) return [];
    const having = new Set([first, ...others].map(({ variant }) => variant));
    const isEverywhere = variantsByName
      .get(first.variant.declared.name)
      ?.every((variant) => having.has(variant) || !isInWorkTree(variant));
    const where = isEverywhere ? '' : [...having].flatMap(({ environments }) => environments).join(', ');
    return [where ? withRemark(first.problem, `in ${where}`) : first.problem];
  });
  return [...once, ...findings.flatMap(placeInPin)];
}

function groupVariants(found: { declared: DeclaredAppChart; env: string }[]): EnvironmentVariant[] {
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

function unusedEntries({ repository }: ScanContext): Problem[] {
  return readLock(repository)
    .filter(({ environment }) => !isPinned(repository.environments, environment))
    .map(({ name, environment, place }) =>
      warning(
        'lock',
        withWayOut(`${environment} is not a pinned environment, so this entry of ${name} has no effect`, 'remove it'),
        place,
      ),
    );
}

/** Reads what every environment has, or the one in `given`, and what a promotion would give those that are pinned. */
export async function scanAllEnvironments(
  scanning: ScanContext,
  given: Partial<Options>,
): Promise<AllEnvironmentsScan> {
  const { repository, remote } = scanning;
  if (!repository.environments) {
    const { appCharts, problems } = await scan(repository, scanning.options, remote);
    return { variants: appCharts.map((declared) => ({ declared, environments: [] })), problems, notes: [] };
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
  return { variants: groupVariants(found), problems, notes };
}

// An AppChart that no app is known to use has no effect on apps to show, and could gain rights unnoticed.
import { type Judge, judgeDeploys, type Question } from '../impact/judge.ts';
import type { Chart } from '../model/chart.ts';
import { SAMPLES_ONLY } from '../model/evidence.ts';
import { type Problem, warning } from '../model/problem.ts';
import type { Inquiry } from '../model/review.ts';
import { newAppsFor } from './apps.ts';

const SAMPLE_NAMESPACE = 'workspace';

export function mayGrantRights({ files }: Chart): boolean {
  return [...files.values()].some((bytes) => bytes.includes('rbac.authorization.k8s.io'));
}

/** Compares the old and the new chart for a sample app. */
export async function risksWithoutApps(
  judge: Omit<Judge, 'evidence'>,
  inquiry: Inquiry,
  sides: Pick<Question, 'next' | 'current'>,
): Promise<Problem[]> {
  const { name, place, publicValues } = inquiry.declared;
  const apps = newAppsFor(inquiry, SAMPLE_NAMESPACE);
  // A warning is kept in a saved plan, so it never holds a value.
  const unrevealing = { ...judge, evidence: SAMPLES_ONLY, showValues: false };
  const [verdict] = await judgeDeploys(unrevealing, { ...sides, apps, wantsDiff: true, publicValues });
  return (verdict?.risks ?? []).map((risk) => ({
    ...warning('risk', `for a sample app, ${risk}`, place),
    chart: name,
  }));
}

import { BUNDLED_REGISTRY, isPushed } from '../../model/location.ts';
import { byText } from '../../model/records.ts';
import type { ShownChart } from './shown-chart.ts';

/** Stands for Epinio's registry while no AppChart gives it away. It is never sent. */
export const UNSEEN_REGISTRY = 'oci://epinio-registry.invalid';

function wasPushedByUs({ live, pushPending }: ShownChart): boolean {
  return pushPending || live.marks?.digest !== undefined;
}

/**
 * The API does not say where its registry is, so the AppCharts that look pushed must. Those that we pushed prove it,
 * and the newest counts, since a registry can move. Other people's may only have a name like that, and external ones
 * of ours say nothing.
 */
export function inferRegistry(charts: readonly ShownChart[]): string {
  const candidates = charts
    .filter(({ live: { name, spec } }) => spec.helmRepo.startsWith('oci://') && isPushed(spec.helmRepo, name, spec))
    .sort(byText((chart) => chart.createdAt));
  const others = candidates.filter((chart) => !chart.live.marks);
  const witness =
    candidates.findLast(wasPushedByUs) ??
    others.find((chart) => chart.live.spec.helmRepo === BUNDLED_REGISTRY) ??
    others.at(-1);
  return witness?.live.spec.helmRepo ?? UNSEEN_REGISTRY;
}

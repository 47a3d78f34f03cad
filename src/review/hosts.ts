import type { Location } from '../model/appchart.ts';
import type { Installation } from '../model/target.ts';

function hostOf(url: string): string | undefined {
  return /^oci:\/\/([^/]+)/.exec(url)?.[1];
}

/** Who can say what is at an external location. */
export function whoToAsk(
  { registry, limits }: Installation,
  options: { offline: boolean; registry?: string },
  { helmRepo }: Location,
): 'host' | 'target' | 'nobody' {
  if (limits.neverProbes) return 'nobody';
  // Epinio logs in to its own registry, so an anonymous request there would prove nothing.
  if (!options.registry && 'url' in registry && hostOf(helmRepo) === hostOf(registry.url)) return 'target';
  return options.offline ? 'nobody' : 'host';
}

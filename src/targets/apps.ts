import { type App, appId } from '../model/appchart.ts';

export interface AppResource {
  metadata: { name: string; namespace?: string };
  spec?: { chartname?: string; settings?: Record<string, string>; routes?: string[] };
}

export function readApp({ metadata, spec }: AppResource): App {
  return {
    namespace: metadata.namespace ?? '',
    name: metadata.name,
    chart: spec?.chartname ?? '',
    settings: spec?.settings ?? {},
    routes: spec?.routes ?? [],
  };
}

export function listAppsUsing(apps: readonly App[], chart: string): string[] {
  return apps
    .filter((app) => app.chart === chart)
    .map(appId)
    .sort();
}

/** Up to this many items come in one cheap request, so there is nothing to save. */
const SMALL = 500;
const MAX_REUSE_MS = 5000;

/**
 * An apply lists the apps again before each change. Changes that run at the same time share one listing. A large
 * listing is also reused for as long as it took, so that an apply does not spend most of its time on listing.
 */
export function sharedListing<Listing extends { apps: readonly unknown[] }>(
  list: () => Promise<Listing>,
): () => Promise<Listing> {
  let current: Promise<Listing> | undefined;
  let expiry = 0;

  async function listAnew(): Promise<Listing> {
    const start = performance.now();
    expiry = Number.POSITIVE_INFINITY;
    let isLarge = false;
    try {
      const listing = await list();
      isLarge = listing.apps.length > SMALL;
      return listing;
    } finally {
      const end = performance.now();
      expiry = isLarge ? end + Math.min(end - start, MAX_REUSE_MS) : 0;
    }
  }

  return () => {
    if (!current || performance.now() >= expiry) current = listAnew();
    return current;
  };
}

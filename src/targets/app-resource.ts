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

export function usersAmong(apps: readonly App[], chart: string): string[] {
  return apps
    .filter((app) => app.chart === chart)
    .map(appId)
    .sort();
}

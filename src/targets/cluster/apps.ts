import { API_VERSION, type App, appId } from '../../model/appchart.ts';
import { readApp } from '../app-resource.ts';
import type { KubeApi } from './api.ts';

export function listApps(api: KubeApi): Promise<App[]> {
  return api.list({ apiVersion: API_VERSION, plural: 'apps' }, readApp);
}

/** Each answer comes from a listing that began after the question. Those who ask during one share the next. */
export function freshUsers(api: KubeApi): (name: string) => Promise<string[]> {
  let running: Promise<unknown> = Promise.resolve();
  let next: Promise<App[]> | undefined;
  return async (name) => {
    if (!next) {
      next = running.then(() => {
        next = undefined;
        return listApps(api);
      });
      // Its failure is for those who shared it, and its apps need not stay in memory.
      running = next.then(
        () => {},
        () => {},
      );
    }
    return (await next)
      .filter((app) => app.chart === name)
      .map(appId)
      .sort();
  };
}

// A plan checks a new chart and renders it for its apps at the same moment. One Helm process can do both.
import type { Chart } from '../model/chart.ts';
import type { Release } from './release.ts';
import type { Renderer } from './render.ts';
import { renderStable, type StableRender } from './stable.ts';

interface Order {
  renderer: Renderer;
  releases: Release[];
  results: Promise<Map<Release, StableRender>>;
}

const open = new WeakMap<Chart, Order>();

/** Calls for one chart that have no `await` between them are rendered together. */
export function renderShared(renderer: Renderer, wanted: readonly Release[]): Promise<Map<Release, StableRender>> {
  const order = open.get(renderer.chart);
  if (order?.renderer.helm === renderer.helm && order.renderer.kubeVersion === renderer.kubeVersion) {
    order.releases.push(...wanted);
    return order.results;
  }
  const releases = [...wanted];
  const results = Promise.resolve().then(() => {
    open.delete(renderer.chart);
    return renderStable(renderer, [...new Set(releases)]);
  });
  open.set(renderer.chart, { renderer, releases, results });
  return results;
}

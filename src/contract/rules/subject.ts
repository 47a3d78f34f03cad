import type { Chart } from '../../model/chart.ts';
import type { KubeObject } from '../../render/manifest.ts';
import type { Release } from '../../render/release.ts';
import type { Workload } from '../../render/workload.ts';
import type { Finding, Quote } from '../../validate/finding.ts';

/** What one release rendered. */
export interface Subject {
  chart: Chart;
  release: Release;
  objects: readonly KubeObject[];
  main: Workload | undefined;
  quote: Quote;
}

export type Rule = (subject: Subject) => Iterable<Finding>;

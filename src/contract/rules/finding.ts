import type { RuleId } from '../../model/rule-ids.ts';
import type { KubeObject } from '../../render/manifest.ts';
import type { Release } from '../../render/release.ts';
import type { Workload } from '../../render/workload.ts';
import type { FieldPath } from '../locate.ts';

export interface Finding {
  rule: RuleId;
  /** The fact, then the next step. Rendered text gets in through `Subject.quote` only. */
  message: string;
  /** From the chart's root. */
  source?: string;
  line?: number;
  /** What it is about, from which its line is found. */
  field?: { object: KubeObject; path: FieldPath };
}

/** What one release rendered. */
export interface Subject {
  release: Release;
  objects: readonly KubeObject[];
  main: Workload | undefined;
  /** Makes rendered text fit for a message. */
  quote(text: string): string;
}

export function finding(rule: RuleId, object: KubeObject, message: string, path: FieldPath = []): Finding {
  return { rule, source: object.source, message, field: { object, path } };
}

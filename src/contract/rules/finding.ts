import type { RuleId } from '../../model/rule-ids.ts';
import type { KubeObject } from '../../render/manifest.ts';
import type { Release } from '../../render/release.ts';
import type { Workload } from '../../render/workload.ts';
import type { FieldPath } from '../locate.ts';

/** Rendered text gets in through `quote` only, since it can hold secrets. */
export interface Message {
  fact: string;
  /** What to do about it. */
  advice?: string;
}

export interface Finding extends Message {
  rule: RuleId;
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

export function finding(rule: RuleId, object: KubeObject, message: Message, path: FieldPath = []): Finding {
  return { rule, source: object.source, ...message, field: { object, path } };
}

import { dirname, resolve } from 'node:path';
import { at, textAt } from '../lib/data.ts';
import type { YamlPath } from '../lib/yaml.ts';
import { DIRECTIVES, splitList } from '../model/annotations.ts';
import type { Place } from '../model/problem.ts';
import type { Repository } from '../model/repository.ts';
import { findTarget } from '../repository/files.ts';

/** A spec or an overlay that is parsed, and not yet validated. */
export interface WrittenSpec {
  /** Empty when it has none. */
  name: string;
  source: string;
  /** Every scalar is text, as it was typed. */
  value: unknown;
  /** For an overlay, the same with YAML's nulls as nulls. */
  withNulls?: unknown;
  placeOf(path: YamlPath): Place;
}

export function annotationPath(key: string): string[] {
  return ['metadata', 'annotations', key];
}

export const NAME = ['metadata', 'name'];
export const CHART_ANNOTATION = annotationPath(DIRECTIVES.chart);

export function isOverlay({ value }: WrittenSpec): boolean {
  return at(value, ...annotationPath(DIRECTIVES.overlay)) !== undefined;
}

/** The annotation that says where the document applies. */
export function environmentsKey(written: WrittenSpec): string {
  return isOverlay(written) ? DIRECTIVES.overlay : DIRECTIVES.environments;
}

/** Undefined for a spec that applies everywhere. */
export function environmentsOf(written: WrittenSpec): string[] | undefined {
  const path = annotationPath(environmentsKey(written));
  return at(written.value, ...path) === undefined ? undefined : splitList(textAt(written.value, ...path));
}

/** With no environment chosen, every spec applies and no overlay does. */
export function appliesIn(written: WrittenSpec, environment: string | undefined): boolean {
  if (environment === undefined) return !isOverlay(written);
  return environmentsOf(written)?.includes(environment) ?? true;
}

/** Where the chart of a pushed spec has to be. Absolute, and free of symlinks if it exists. */
export function claimedFolder({ value, placeOf }: WrittenSpec, { root, files }: Repository): string {
  const named = textAt(value, ...CHART_ANNOTATION);
  const { file = '' } = placeOf(named ? CHART_ANNOTATION : NAME);
  const folder = resolve(root, dirname(file), named.replaceAll('\\', '/'));
  return findTarget(files, folder)?.real ?? folder;
}

/** The globs, from the chart's folder, of the files that belong to the chart although git ignores them. */
export function includedGlobs({ value }: WrittenSpec): string[] {
  return splitList(textAt(value, ...annotationPath(DIRECTIVES.include)));
}

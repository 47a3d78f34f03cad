// Specs and overlays as they are written: where each applies, and how an overlay is merged over its spec.
import { dirname, resolve } from 'node:path';
import { at, isMap, textAt } from '../lib/data.ts';
import type { YamlPath } from '../lib/yaml.ts';
import { DIRECTIVES, splitList } from '../model/annotations.ts';
import { describePlace, error, type Place, type Problem, withWayOut } from '../model/problem.ts';
import { own } from '../model/records.ts';
import { describeUnknown, type Environments, type Repository } from '../model/repository.ts';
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
function environmentsKey(written: WrittenSpec): string {
  return isOverlay(written) ? DIRECTIVES.overlay : DIRECTIVES.environments;
}

/** Undefined for a spec that applies everywhere. */
function listEnvironments(written: WrittenSpec): string[] | undefined {
  const path = annotationPath(environmentsKey(written));
  return at(written.value, ...path) === undefined ? undefined : splitList(textAt(written.value, ...path));
}

/** With no environment chosen, every spec applies and no overlay does. */
export function appliesIn(written: WrittenSpec, environment: string | undefined): boolean {
  if (environment === undefined) return !isOverlay(written);
  return listEnvironments(written)?.includes(environment) ?? true;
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

/** A JSON merge patch (RFC 7386) that keeps scalars as typed. `withNulls` tells `null` from `"null"`. */
function merge(base: unknown, patch: unknown, withNulls: unknown): unknown {
  if (!isMap(patch)) return patch;
  const merged = new Map(Object.entries(isMap(base) ? base : {}));
  for (const [key, value] of Object.entries(patch)) {
    const typed = isMap(withNulls) ? own(withNulls, key) : undefined;
    if (typed !== null) merged.set(key, merge(merged.get(key), value, typed));
    // A `values:` whose last entry was taken out of the overlay must not remove the spec's own.
    else if (value !== '' || !isMap(merged.get(key))) merged.delete(key);
  }
  return Object.fromEntries(merged);
}

/** Whether the overlay writes that field, or the list that holds it. The name stays the spec's. */
export function setsField({ value }: WrittenSpec, path: YamlPath): boolean {
  const keys = path.filter((step) => typeof step === 'string');
  return keys.join('.') !== NAME.join('.') && at(value, ...keys) !== undefined;
}

export function withOverlay(base: WrittenSpec, overlay: WrittenSpec): WrittenSpec {
  return {
    ...base,
    value: merge(base.value, overlay.value, overlay.withNulls),
    placeOf: (path) => (setsField(overlay, path) ? overlay : base).placeOf(path),
  };
}

function placeOfEnvironments(written: WrittenSpec) {
  return written.placeOf(annotationPath(environmentsKey(written)));
}

function checkEnvironmentNames(written: WrittenSpec, environments: Environments | undefined): Problem[] {
  const names = listEnvironments(written);
  if (!names) return [];
  const isLimitedOverlay = isOverlay(written) && setsField(written, annotationPath(DIRECTIVES.environments));
  const faults = [
    ...names.map((name) => describeUnknown(environments, name)),
    names.length === 0 &&
      withWayOut(`${environmentsKey(written)} names no environment`, 'write their names, with commas between'),
    isLimitedOverlay &&
      withWayOut('an overlay cannot say where its spec applies', `move ${DIRECTIVES.environments} to the spec`),
  ];
  return faults.flatMap((fault) => (fault ? [error('environment', fault, placeOfEnvironments(written))] : []));
}

/** Unknown environments, and two overlays for one. */
export function checkEnvironments(documents: WrittenSpec[], environments: Environments | undefined): Problem[] {
  const problems = documents.flatMap((written) => checkEnvironmentNames(written, environments));
  const seen = new Map<string, WrittenSpec>();
  for (const overlay of documents.filter(isOverlay)) {
    for (const environment of listEnvironments(overlay) ?? []) {
      const key = `${environment} ${overlay.name}`;
      const first = seen.get(key) ?? overlay;
      seen.set(key, first);
      if (first === overlay) continue;
      const places = [first, overlay].map((each) => describePlace(placeOfEnvironments(each))).join(' and ');
      const message = withWayOut(
        `${overlay.name} has two overlays for ${environment}, at ${places}`,
        'merge them into one',
      );
      problems.push(error('overlay-duplicate', message, placeOfEnvironments(overlay)));
    }
  }
  return problems;
}

/** `names` are the AppCharts that the overlays' environment has. */
export function checkBases(overlays: WrittenSpec[], names: ReadonlySet<string>, environment: string): Problem[] {
  return overlays
    .filter(({ name }) => !names.has(name))
    .map(({ name, placeOf }) => {
      const fact = `this overlay has no base: no spec or chart named "${name}" applies in ${environment}`;
      const advice = `correct the name, check the spec's ${DIRECTIVES.environments}, or remove the overlay`;
      return error('overlay-base', withWayOut(fact, advice), placeOf(NAME));
    });
}

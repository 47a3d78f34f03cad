import { DIRECTIVES, isTrue } from '../model/annotations.ts';
import type { AppChart, AppChartSpec, DeclaredAppChart, LiveAppChart, Marks } from '../model/appchart.ts';
import { pick } from '../model/records.ts';
import type { PlanContext } from './context.ts';

/** The AppChart to write: what is declared, with the labels and annotations that others added. */
export function mergeMetadata(
  { observed: { limits }, isOurs }: PlanContext,
  declared: DeclaredAppChart,
  spec: AppChartSpec,
  marks: Marks,
  live: LiveAppChart | undefined,
): { appChart: AppChart; marks: Marks } {
  const { name } = declared;
  if (limits.noMetadata) {
    return {
      appChart: { name, spec, labels: {}, annotations: {} },
      marks: { ...marks, labelKeys: [], annotationKeys: [] },
    };
  }
  const before = live && isOurs(live) ? live.marks : undefined;
  const labels = { ...pick(live?.labels ?? {}, (key) => !before?.labelKeys?.includes(key)), ...declared.labels };
  const annotations = {
    ...pick(live?.annotations ?? {}, (key) => !before?.annotationKeys?.includes(key)),
    ...declared.annotations,
  };
  return {
    appChart: { name, spec, labels, annotations },
    marks: { ...marks, keep: isTrue(annotations[DIRECTIVES.keep]) },
  };
}

/**
 * For marks that are ours. A new format, commit, manifest or spelling of the owner is not worth a write by itself. The
 * commit of what was applied uncommitted is.
 */
export function sameMarks(live: Marks, wanted: Marks): boolean {
  const essence = (marks: Marks) =>
    JSON.stringify([
      marks.source,
      marks.environment,
      marks.digest,
      marks.versionOf,
      !!marks.keep,
      !!marks.cleanup,
      marks.labelKeys ?? [],
      marks.annotationKeys ?? [],
    ]);
  return essence(live) === essence(wanted) && !(live.dirty && !wanted.dirty && wanted.commit);
}

import {
  DIRECTIVES,
  HELM_RELEASE_ANNOTATION,
  isMarkAnnotation,
  isTrue,
  MANAGED_BY_LABEL,
  MARK_ANNOTATIONS,
} from '../model/annotations.ts';
import {
  API_VERSION,
  type AppChart,
  type AppChartSpec,
  completeSpec,
  type LiveAppChart,
  type Marks,
} from '../model/appchart.ts';
import { splitMarkLine } from '../model/mark-line.ts';
import { pick } from '../model/records.ts';

const MARKS_FORMAT = '1';

export interface AppChartResource {
  apiVersion?: string;
  kind?: string;
  metadata: {
    name: string;
    namespace?: string;
    uid?: string;
    resourceVersion?: string;
    deletionTimestamp?: string;
    labels?: Record<string, string>;
    annotations?: Record<string, string>;
  };
  spec?: Partial<AppChartSpec>;
}

function readMarks(annotations: Record<string, string>): Marks | undefined {
  const mark = (name: keyof typeof MARK_ANNOTATIONS) => annotations[MARK_ANNOTATIONS[name]];
  if (mark('format') !== MARKS_FORMAT) return undefined;
  return {
    owner: mark('owner') ?? '',
    source: mark('source') ?? '',
    commit: mark('commit'),
    digest: mark('digest'),
    manifest: mark('manifest'),
    versionOf: mark('versionOf'),
    cleanup: isTrue(mark('cleanup')),
    labelKeys: mark('labelKeys')?.split(','),
    annotationKeys: mark('annotationKeys')?.split(','),
  };
}

function writeMarks(marks: Marks): Record<string, string> {
  const all = { ...marks, format: MARKS_FORMAT };
  const entries = Object.entries(MARK_ANNOTATIONS).map(([name, key]) => [
    key,
    String(all[name as keyof typeof all] || ''),
  ]);
  return pick<string>(Object.fromEntries(entries), (_, text) => text !== '');
}

function whyUntouchable({ labels = {}, annotations = {}, deletionTimestamp }: AppChartResource['metadata']) {
  const release = annotations[HELM_RELEASE_ANNOTATION];
  const format = annotations[MARK_ANNOTATIONS.format];
  if (release) return `belongs to the Helm release ${release}`;
  if (labels[MANAGED_BY_LABEL] === 'Helm') return 'belongs to a Helm release';
  if (format && format !== MARKS_FORMAT) return `has marks of format ${format}, which takes a newer chartsync`;
  return deletionTimestamp ? 'is being deleted, and waits for a finalizer' : undefined;
}

export function readAppChart({ metadata, spec }: AppChartResource): LiveAppChart {
  const { annotations = {}, labels = {} } = metadata;
  const line = splitMarkLine(spec?.description ?? '');
  // Each write through the cluster removes the line, so one that stands is newer than the annotations.
  const marks = line.marks
    ? { ...readMarks(annotations), manifest: undefined, digest: undefined, versionOf: undefined, ...line.marks }
    : readMarks(annotations);
  return {
    name: metadata.name,
    spec: completeSpec({ ...spec, description: line.description }),
    labels,
    annotations: pick(annotations, (key) => !isMarkAnnotation(key)),
    marks: marks && { ...marks, keep: marks.keep || isTrue(annotations[DIRECTIVES.keep]) },
    untouchable: whyUntouchable(metadata) ?? line.untouchable,
    revision: `${metadata.uid ?? ''}/${metadata.resourceVersion ?? ''}`,
  };
}

/** A spec as it is written down, without its empty fields. */
export function sparseSpec(spec: AppChartSpec): Partial<AppChartSpec> {
  return pick({ ...spec }, (_, value) => Object.keys(value).length > 0);
}

/** Keeps all of `existing` that chartsync does not manage, such as finalizers and the fields of a newer CRD. */
export function appChartResource(
  appChart: AppChart,
  marks: Marks,
  namespace: string,
  existing?: AppChartResource,
): AppChartResource {
  const { name, labels, annotations, spec } = appChart;
  return {
    apiVersion: API_VERSION,
    kind: 'AppChart',
    ...existing,
    metadata: {
      ...existing?.metadata,
      name,
      namespace,
      labels: Object.keys(labels).length > 0 ? labels : undefined,
      annotations: { ...annotations, ...writeMarks(marks) },
    },
    spec: { ...pick({ ...existing?.spec }, (key) => !Object.hasOwn(spec, key)), ...sparseSpec(spec) },
  };
}

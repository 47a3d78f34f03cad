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
  belongsTo,
  completeSpec,
  type LiveAppChart,
  type Marks,
} from '../model/appchart.ts';
import { formatHistory, parseHistory } from '../model/history.ts';
import { splitMarkLine } from '../model/mark-line.ts';
import { chooseMarksFormat, hashOfName, MARKS_FORMAT, newerFormat, readAddedMarks } from '../model/marks.ts';
import { pick } from '../model/records.ts';
import { pickSettingNotes } from '../model/setting.ts';

const KNOWN_FORMATS = ['1', '2', String(MARKS_FORMAT)];

export interface AppChartResource {
  apiVersion?: string;
  kind?: string;
  metadata: {
    name: string;
    namespace?: string;
    uid?: string;
    resourceVersion?: string;
    deletionTimestamp?: string;
    finalizers?: string[];
    labels?: Record<string, string>;
    annotations?: Record<string, string>;
  };
  spec?: Partial<AppChartSpec>;
}

function readMarks(annotations: Record<string, string>): Marks | undefined {
  const mark = (name: keyof typeof MARK_ANNOTATIONS) => annotations[MARK_ANNOTATIONS[name]];
  const format = mark('format') ?? '';
  if (!KNOWN_FORMATS.includes(format)) return undefined;
  return {
    ...(format !== '1' && readAddedMarks(mark)),
    owner: mark('owner') ?? '',
    source: mark('source') ?? '',
    commit: mark('commit'),
    digest: mark('digest'),
    manifest: mark('manifest'),
    versionOf: mark('versionOf'),
    cleanup: isTrue(mark('cleanup')),
    history: parseHistory(mark('history')),
    labelKeys: mark('labelKeys')?.split(','),
    annotationKeys: mark('annotationKeys')?.split(','),
  };
}

function writeMarks(marks: Marks): Record<string, string> {
  const history = marks.history && formatHistory(marks.history);
  const all = { ...marks, history, format: chooseMarksFormat(marks), nameHash: marks.name && hashOfName(marks.name) };
  const entries = Object.entries(MARK_ANNOTATIONS).map(([name, key]) => [
    key,
    String(all[name as keyof typeof all] || ''),
  ]);
  return pick<string>(Object.fromEntries(entries), (_, text) => text !== '');
}

function whyUntouchable({ labels = {}, annotations = {} }: AppChartResource['metadata']) {
  const release = annotations[HELM_RELEASE_ANNOTATION];
  const format = annotations[MARK_ANNOTATIONS.format];
  if (release) return belongsTo(`the Helm release ${release}`);
  if (labels[MANAGED_BY_LABEL] === 'Helm') return belongsTo('a Helm release');
  if (format && !KNOWN_FORMATS.includes(format)) return newerFormat(format);
  return undefined;
}

export function readAppChart({ metadata, spec }: AppChartResource): LiveAppChart {
  const { annotations = {}, labels = {} } = metadata;
  const line = splitMarkLine(spec?.description ?? '');
  // Each write through the cluster removes the line, so one that stands is newer than the annotations.
  const annotated = readMarks(annotations);
  const { name, cleanup, labelKeys, annotationKeys } = annotated ?? {};
  const history = [...(line.marks?.history ?? []), ...(annotated?.history ?? [])];
  const marks = line.marks ? { name, cleanup, labelKeys, annotationKeys, ...line.marks, history } : annotated;
  const settingNotes = pickSettingNotes(spec?.settings);
  return {
    name: metadata.name,
    spec: completeSpec({ ...spec, description: line.description }),
    ...(settingNotes && { settingNotes }),
    labels,
    annotations: pick(annotations, (key) => !isMarkAnnotation(key)),
    marks: marks && { ...marks, keep: marks.keep || isTrue(annotations[DIRECTIVES.keep]) },
    untouchable: whyUntouchable(metadata) ?? line.untouchable,
    ...(metadata.deletionTimestamp && { awaitedFinalizers: metadata.finalizers ?? [] }),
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

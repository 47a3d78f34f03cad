// Many releases of one chart in one Helm process, since starting Helm costs far more than rendering.
// Helm still loads the chart, merges and validates each release's values, and parses the output.
import { splitFiles } from '../chart/content.ts';
import { metadataOf } from '../chart/metadata.ts';
import { at, type Data, fromBase64, isMap, textAt } from '../lib/data.ts';
import type { Chart } from '../model/chart.ts';
import { ProblemError } from '../model/problem.ts';
import { pick } from '../model/records.ts';
import { driver, partialOf } from './batch-driver.ts';
import { RELEASES, schemaForBatch } from './batch-schema.ts';
import type { Parsed } from './manifest.ts';
import { asYaml, readData } from './read-data.ts';
import { type Release, releaseName, VALUE_KEYS, valuesOf } from './release.ts';
import { withFiles } from './templates.ts';

const DRIVER = /templates\/chartsync-release-(\d+)\.yaml/;

export interface Batch {
  chart: Chart;
  values: Data;
}

/** A subchart has a scope of its own, and a condition or an import can differ between releases. */
function hasOnlyPlainLibraries(chart: Chart): boolean {
  const { folders, archives } = splitFiles(chart.files);
  return (
    archives.size === 0 &&
    (chart.metadata.dependencies ?? []).every(
      (dependency) =>
        !dependency.condition &&
        !dependency['import-values'] &&
        !VALUE_KEYS.some((key) => key === (dependency.alias ?? dependency.name)),
    ) &&
    [...folders.values()].every((files) => {
      const metadata = metadataOf(files);
      return metadata.type === 'library' && hasOnlyPlainLibraries({ metadata, files });
    })
  );
}

function entryOf(release: Release): Data {
  return {
    values: valuesOf(release),
    release: {
      Name: releaseName(release.epinio.appName),
      Namespace: release.namespace,
      IsUpgrade: release.isUpgrade,
      IsInstall: !release.isUpgrade,
    },
  };
}

/** Each release gets the defaults of Epinio's keys as defaults of its own, so that it is Helm that merges them. */
function defaultsFor(releases: readonly Release[], defaults: Data): [path: string, text: string][] {
  const values = pick(defaults, (key) => VALUE_KEYS.some((each) => each === key));
  if (Object.keys(values).length === 0) return [];
  return [['values.yaml', asYaml({ ...defaults, [RELEASES]: { ...releases.map(() => ({ values })) } })]];
}

/** Undefined for a chart that a batch could render differently from Helm. */
export function batcherFor(chart: Chart): ((releases: readonly Release[]) => Batch) | undefined {
  let defaults: Data;
  try {
    if (!hasOnlyPlainLibraries(chart)) return undefined;
    defaults = readData(chart.files.get('values.yaml') ?? Buffer.alloc(0), 'values.yaml');
  } catch (thrown) {
    if (thrown instanceof ProblemError) return undefined;
    throw thrown;
  }
  const schema = schemaForBatch(chart.files.get('values.schema.json'));
  if (schema === undefined) return undefined;

  const templates = [...chart.files.keys()].filter((path) => path.startsWith('templates/'));
  // An alias would replace a partial that has its name.
  if (templates.some((path) => chart.files.has(partialOf(path)))) return undefined;
  const hidden = withFiles(chart, [
    ...templates.map((path) => [path, undefined] as const),
    ...templates.map((path) => [partialOf(path), chart.files.get(path)] as const),
    ['templates/_chartsync.tpl', driver(chart.metadata.name, templates)],
    ['values.schema.json', schema || undefined],
  ]);
  return (releases) => ({
    chart: withFiles(hidden, [
      ...defaultsFor(releases, defaults),
      ...releases.map(
        (_, index) =>
          [
            `templates/chartsync-release-${index}.yaml`,
            `{{ template "chartsync.release" (list $ "${index}") }}`,
          ] as const,
      ),
    ]),
    values: {
      ...(releases[0] && valuesOf(releases[0])),
      [RELEASES]: { ...releases.map(entryOf) },
    },
  });
}

const HOOKS = /^((pre|post)-(install|delete|upgrade|rollback)|test|test-success)$/;

/** Helm refuses or drops some documents for what their heads hold. `fromYaml` reports a failure under `Error`. */
function isOrdinary(body: Data): boolean {
  const isScalar = (value: unknown) => typeof value !== 'object' || value === null;
  const [metadata = {}, annotations = {}] = [at(body, 'metadata'), at(body, 'metadata', 'annotations')];
  if ('Error' in body || !isMap(metadata) || !isMap(annotations)) return false;
  const hooks = 'helm.sh/hook' in annotations ? textAt(annotations, 'helm.sh/hook').split(',') : [];
  const head = [body.apiVersion, body.kind, metadata.name, ...Object.values(annotations)];
  return head.every(isScalar) && hooks.every((hook) => HOOKS.test(hook.trim()));
}

/** The documents of each release. Undefined for one that Helm has to judge by itself. */
export function unbatch(output: string, count: number): (Parsed[] | undefined)[] {
  const releases = Array.from({ length: count }, (): Parsed[] | undefined => undefined);
  for (const [, index, encoded = ''] of output.matchAll(/^chartsync-release-(\d+): (\S+)$/gm)) {
    const pairs: [string, Data | null][] = JSON.parse(fromBase64(encoded));
    const documents = pairs.map(([source, body]) => ({ source, body: body ?? {} }));
    if (documents.every(({ body }) => isOrdinary(body))) releases[Number(index)] = documents;
  }
  return releases;
}

/** The releases that an error of Helm's names. */
export function culpritsOf(error: string): Set<number> {
  const named = error.matchAll(new RegExp(`${DRIVER.source}|${RELEASES}[./](\\d+)`, 'g'));
  return new Set([...named].map(([, template, entry]) => Number(template ?? entry)));
}

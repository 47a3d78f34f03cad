// The shape of a spec, for the scan and for editors.

import * as z from 'zod/mini';
import { isMap } from '../lib/data.ts';
import type { YamlPath } from '../lib/yaml.ts';
import { DIRECTIVES } from '../model/annotations.ts';
import { API_VERSION, IN_USE_POLICIES } from '../model/appchart.ts';
import { withWayOut } from '../model/problem.ts';
import { SETTING_TYPES } from '../model/setting.ts';
import { suggest } from '../model/wording.ts';

/** How editors should see the shapes below, where that differs from what the reader gets. */
export const editorHints = z.registry<{ description?: string; scalar?: true; enum?: readonly string[] }>();

const hinted = <T extends z.ZodMiniType>(schema: T, hint: Parameters<typeof editorHints.add>[1]): T => {
  editorHints.add(schema, hint);
  return schema;
};
const text = (description?: string) => hinted(z.string(), { description, scalar: true });
const optionalText = (description: string) => z.optional(text(description));

const setting = z.strictObject({
  type: hinted(z.string(), { enum: SETTING_TYPES }),
  minimum: optionalText('The lowest value of an integer or number.'),
  maximum: optionalText('The highest value of an integer or number.'),
  enum: z.optional(hinted(z.array(text()), { description: 'The values that a string may have.' })),
  description: optionalText('What the setting does, for chartsync docs. It stays in the repository.'),
  example: optionalText('A value to show in chartsync docs. It stays in the repository.'),
});

const annotations = z.catchall(
  z.object({
    [DIRECTIVES.chart]: optionalText("The chart's folder, relative to this file. By default this file's folder."),
    [DIRECTIVES.inUse]: z.optional(
      hinted(z.string(), { description: 'What a new chart does while apps use this one.', enum: IN_USE_POLICIES }),
    ),
    [DIRECTIVES.include]: optionalText(
      'Globs of generated files that git ignores and the chart needs, with commas between.',
    ),
    [DIRECTIVES.environments]: optionalText('The only environments that have this AppChart, with commas between.'),
    [DIRECTIVES.overlay]: optionalText('The environment in which this document is merged over the spec of its name.'),
    [DIRECTIVES.ignoreValues]: optionalText('Keys of spec.values that someone else sets, with commas between.'),
    [DIRECTIVES.publicValues]: optionalText('Keys of spec.values that plans may print, with commas between.'),
    [DIRECTIVES.allowBreaking]: optionalText("The one version of the chart that may break apps' next deploys."),
    [DIRECTIVES.keep]: optionalText('true: never prune this AppChart.'),
    [DIRECTIVES.skipRules]: optionalText('Ids of the check rules that are off for this chart, with commas between.'),
  }),
  text(),
);

/** What kubectl adds to a copy of a live object; accepted and not used. */
const ignored = z.optional(z.unknown());

export const specSchema = z.strictObject({
  apiVersion: z.literal(API_VERSION),
  kind: z.literal('AppChart'),
  metadata: z.strictObject({
    name: text('The name that developers choose the chart by.'),
    namespace: optionalText("Epinio's namespace. Best left out."),
    labels: z.optional(z.record(z.string(), text())),
    annotations: z.optional(annotations),
    creationTimestamp: ignored,
    generation: ignored,
    managedFields: ignored,
    resourceVersion: ignored,
    uid: ignored,
  }),
  spec: z.optional(
    z.strictObject({
      description: optionalText('Shown by epinio app chart show.'),
      shortDescription: optionalText('Shown in lists.'),
      helmChart: optionalText('A tarball URL, or NAME:VERSION in helmRepo. Leave it out to push a chart folder.'),
      helmRepo: optionalText('A Helm repository, or oci://HOST/PATH.'),
      values: z.optional(
        hinted(z.record(z.string(), text()), {
          description:
            'Reach the chart as strings under chartConfig. Every Epinio user who can list AppCharts can read them.',
        }),
      ),
      settings: z.optional(
        hinted(z.record(z.string(), setting), {
          description: 'What developers may set; reach the chart under userConfig.',
        }),
      ),
    }),
  ),
  status: ignored,
});

export type SpecDocument = z.infer<typeof specSchema>;

/** Reports a problem at a path in one spec. */
export type ReportFault = (path: YamlPath, rule: string, message: string, severity?: 'warning') => void;

const COLLECTIONS = ['spec', 'metadata.labels', 'metadata.annotations', 'spec.values', 'spec.settings'];

/** Scalars are read as typed, so a collection that was left empty arrives as text. */
function withoutEmptyCollections(value: unknown, path: string[] = []): unknown {
  if (!isMap(value)) return value;
  const isCollection = (steps: string[]) =>
    COLLECTIONS.includes(steps.join('.')) || (steps[1] === 'settings' && steps[3] === 'enum');
  return Object.fromEntries(
    Object.entries(value)
      .filter(([key, item]) => !(isCollection([...path, key]) && ['', '~', 'null'].includes(item as string)))
      .map(([key, item]) => [key, withoutEmptyCollections(item, [...path, key])]),
  );
}

function knownFields(schema: z.core.$ZodType, path: YamlPath): string[] {
  const { def } = (schema as z.core.$ZodTypes)._zod;
  const [step, ...rest] = path;
  if (def.type === 'optional') return knownFields(def.innerType, path);
  if (def.type === 'record') return knownFields(def.valueType, rest);
  if (def.type !== 'object') return [];
  const inner = step === undefined ? undefined : def.shape[String(step)];
  return inner ? knownFields(inner, rest) : Object.keys(def.shape);
}

function describeWrongType(field: string, expected: string, input: unknown): string {
  if (input === undefined) return `${field} is missing`;
  if (expected !== 'string') return `${field} must be ${expected === 'array' ? 'a list' : 'a map'}`;
  const found = Array.isArray(input) ? 'a list' : 'a map';
  return withWayOut(
    `${field} is ${found}, but the AppChart holds only text there`,
    'quote it, or give each part a key of its own',
  );
}

/** Undefined when the document lacks the shape of a spec; each fault has then been reported. */
export function readShape(value: unknown, report: ReportFault): SpecDocument | undefined {
  const document = withoutEmptyCollections(value);
  const result = specSchema.safeParse(document, { reportInput: true });
  // zod's copy would drop a key named __proto__.
  if (result.success) return document as SpecDocument;
  for (const issue of result.error.issues) {
    const field = issue.path.join('.');
    if (issue.code === 'unrecognized_keys') {
      for (const key of issue.keys) {
        const path = [...issue.path, key];
        report(
          path,
          'unknown-field',
          withWayOut(
            `${path.join('.')} is not a field of an AppChart`,
            suggest(key, knownFields(specSchema, issue.path)),
          ),
        );
      }
    } else if (issue.code === 'invalid_type') {
      report(issue.path, 'field-type', describeWrongType(field, issue.expected, issue.input));
    } else if (issue.code === 'invalid_value') {
      report(issue.path, 'spec-kind', `${field} must be ${issue.values.join(' or ')}, spelt exactly so`);
    } else {
      report(issue.path, 'field-type', `${field} is not valid`);
    }
  }
  return undefined;
}

import { existsSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { dump, FAILSAFE_SCHEMA } from 'js-yaml';
import * as z from 'zod/mini';
import { sha256Digest } from '../../clients/oci/manifest.ts';
import { isMap } from '../../lib/data.ts';
import { writeAtomically } from '../../lib/write-files.ts';
import { parseYaml } from '../../lib/yaml.ts';
import type { App, LiveAppChart } from '../../model/appchart.ts';
import { decodeText } from '../../model/bytes.ts';
import { UserError } from '../../model/problem.ts';
import { isYamlName } from '../../model/repository.ts';
import { type AppChartResource, appChartResource, readAppChart } from '../appchart-resource.ts';
import { type AppResource, readApp } from '../apps.ts';
import { type AppChartStore, changedSincePlan } from '../registry-backed.ts';

const text = z.optional(z.string());
const texts = z.optional(z.array(z.string()));
const textMap = z.optional(z.record(z.string(), z.string()));
const metadata = z.object({ name: z.string(), namespace: text, labels: textMap, annotations: textMap });
const setting = z.object({ type: z.string(), minimum: text, maximum: text, enum: texts });
const spec = {
  description: text,
  shortDescription: text,
  helmChart: text,
  helmRepo: text,
  values: textMap,
  settings: z.optional(z.record(z.string(), setting)),
};

const appChartSchema: z.ZodMiniType<AppChartResource> = z.object({
  kind: z.literal('AppChart'),
  metadata,
  spec: z.optional(z.object(spec)),
});
const appSchema: z.ZodMiniType<AppResource> = z.object({
  kind: z.literal('App'),
  metadata,
  spec: z.optional(z.object({ chartname: text, settings: textMap, routes: texts })),
});

/** Documents, and the items of a list as kubectl prints it. They are checked and not copied, so that nothing is lost. */
function readResources<T>(path: string, bytes: Buffer, schema: z.ZodMiniType<T>): T[] {
  const resources = parseYaml(decodeText(bytes), { file: path, schema: FAILSAFE_SCHEMA })
    .flatMap(({ value }) => (isMap(value) && Array.isArray(value.items) ? value.items : [value]))
    .filter(Boolean);
  for (const resource of resources) {
    const [issue] = schema.safeParse(resource).error?.issues ?? [];
    if (issue)
      throw new UserError(
        `${path}: ${issue.path.join('.') || 'its content'} is not what Epinio's resource has there`,
        'fix or remove the file',
      );
  }
  return resources;
}

export function listFolder(folder: string): string[] {
  return existsSync(folder)
    ? readdirSync(folder)
        .filter((name) => !name.startsWith('.'))
        .sort()
    : [];
}

export function readApps(folder: string): App[] {
  const paths = listFolder(folder)
    .filter(isYamlName)
    .map((name) => join(folder, name));
  return paths.flatMap((path) => readResources(path, readFileSync(path), appSchema).map(readApp));
}

/** One file for each AppChart, named after it. */
export function openManifests(folder: string, namespace: string): AppChartStore & { list(): LiveAppChart[] } {
  const manifestPath = (name: string) => join(folder, `${name}.yaml`);

  function read(name: string): { live: LiveAppChart; resource: AppChartResource } | undefined {
    const path = manifestPath(name);
    if (!existsSync(path)) return undefined;
    const bytes = readFileSync(path);
    const [resource, ...more] = readResources(path, bytes, appChartSchema);
    if (resource?.metadata.name !== name || more.length > 0) {
      throw new UserError(`${path} must hold the AppChart ${name} and nothing else`, 'fix or rename the file');
    }
    return { resource, live: { ...readAppChart(resource), revision: sha256Digest(bytes) } };
  }

  return {
    list: () =>
      listFolder(folder).flatMap(
        (file) => (file.endsWith('.yaml') && read(file.slice(0, -'.yaml'.length))?.live) || [],
      ),
    get: async (name) => read(name)?.live,

    async write(appChart, marks, live) {
      const now = read(appChart.name);
      if (now?.live.revision !== live?.revision) throw changedSincePlan(`the AppChart ${appChart.name}`);
      const resource = appChartResource(appChart, marks, namespace, now?.resource);
      const bytes = Buffer.from(dump(resource, { skipInvalid: true, lineWidth: -1, noRefs: true }));
      writeAtomically(manifestPath(appChart.name), bytes);
      return { ...readAppChart(resource), revision: sha256Digest(bytes) };
    },

    async delete({ name, revision }) {
      const now = read(name);
      if (now && now.live.revision !== revision) throw changedSincePlan(`the AppChart ${name}`);
      rmSync(manifestPath(name), { force: true });
      return [];
    },
  };
}

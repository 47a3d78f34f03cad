import { existsSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { parseRegistryUrl } from '../../clients/oci/reference.ts';
import { writeAtomically } from '../../lib/write-files.ts';
import { BUNDLED_REGISTRY } from '../../model/location.ts';
import { UserError } from '../../model/problem.ts';
import type { Runtime } from '../../model/runtime.ts';
import { DIRECTORY_TARGET_FILE, type Target } from '../../model/target.ts';
import type { Options } from '../../options/table.ts';
import { listAppsUsing } from '../apps.ts';
import { registryBacked } from '../registry-backed.ts';
import { openLayouts } from './layout.ts';
import { listFolder, openManifests, readApps } from './manifests.ts';

const FORMAT_VERSION = 1;

function assertUsable(folder: string, name: string): void {
  const marker = join(folder, DIRECTORY_TARGET_FILE);
  if (existsSync(marker)) {
    const version = /"formatVersion"\s*:\s*(\d+)/.exec(readFileSync(marker, 'utf8'))?.[1];
    if (Number(version) === FORMAT_VERSION) return;
    throw new UserError(
      `${marker} does not say "formatVersion": ${FORMAT_VERSION}`,
      'if a newer chartsync wrote it, use that',
    );
  }
  // A repository has folders of the same names, and its specs must not be taken for a target's manifests.
  if (listFolder(folder).some((entry) => entry !== 'apps')) {
    throw new UserError(
      `${name} holds other files and is not a directory target`,
      'give --target-dir a new or empty folder',
    );
  }
}

export function openDirectoryTarget(runtime: Runtime, options: Options, name: string): Target {
  const folder = resolve(runtime.cwd, name);
  const registry = options.registry?.replace(/\/$/, '') ?? BUNDLED_REGISTRY;
  if (!parseRegistryUrl(registry))
    throw new UserError('--registry is not the address of a registry', 'write oci://HOST/PATH');
  const manifests = openManifests(join(folder, 'appcharts'), options.namespace);
  const layouts = openLayouts(join(folder, 'charts'));
  const apps = () => readApps(join(folder, 'apps'));
  return {
    name: { kind: 'directory', name: `directory ${name}` },
    // Reading a chart from disk is cheap, so a damaged one is always found.
    ...registryBacked(manifests, () => layouts, true),
    async observe() {
      assertUsable(folder, name);
      return {
        appCharts: manifests.list(),
        apps: apps(),
        registry: { url: registry },
        limits: { neverProbes: true },
        notes: [],
      };
    },
    usersOf: async (chart) => listAppsUsing(apps(), chart),
    async prepare() {
      const marker = join(folder, DIRECTORY_TARGET_FILE);
      if (!existsSync(marker)) writeAtomically(marker, `${JSON.stringify({ formatVersion: FORMAT_VERSION })}\n`);
    },
    async close() {},
  };
}

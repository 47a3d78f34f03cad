import type { BaseRevision } from '../model/desired.ts';
import { UserError } from '../model/problem.ts';
import type { Runtime } from '../model/runtime.ts';
import type { Target } from '../model/target.ts';
import type { Options } from '../options/table.ts';

/** Loads only the code of the target that the options choose. */
export async function openTarget(
  runtime: Runtime,
  options: Options,
  openBase?: () => Promise<BaseRevision>,
): Promise<Target> {
  const choices = { '--base': options.base, '--target-dir': options.targetDir, '--epinio-url': options.epinioUrl };
  const chosen = Object.entries(choices).flatMap(([flag, value]) => (value ? [flag] : []));
  if (chosen.length > 1) throw new UserError(`${chosen.join(' and ')} each choose a target`, 'keep one');
  if (options.base && openBase) return (await import('./revision.ts')).revisionTarget(await openBase(), options);
  if (options.targetDir)
    return (await import('./directory/index.ts')).openDirectoryTarget(runtime, options, options.targetDir);
  if (options.epinioUrl) return (await import('./epinio/index.ts')).openEpinioTarget(runtime, options);
  return (await import('./cluster/index.ts')).openClusterTarget(runtime, options);
}

import type { Chart } from '../model/chart.ts';
import { error, ProblemError, UserError } from '../model/problem.ts';
import { type Files, isNeverPackaged, splitFiles, withSubcharts } from './content.ts';
import { assertDepth, Budget, LimitError } from './limits.ts';
import { metadataOf } from './metadata.ts';
import { readTarball, writeTarball } from './tarball.ts';

/** The same files give the same bytes: there are no times, owners or modes in it. */
export function packChart({ metadata, files }: Chart): Promise<Buffer> {
  // Chart.yaml comes first, as in Helm's archives, for readers that stop there.
  const rank = (path: string) => (path === 'Chart.yaml' ? '' : path);
  const sorted = [...files].sort(([a], [b]) => (rank(a) < rank(b) ? -1 : 1));
  return writeTarball(sorted.map(([path, bytes]) => [`${metadata.name}/${path}`, bytes]));
}

export function strayFile(file: string) {
  const message = 'Helm allows only chart folders and .tgz archives in charts/; move it, or list it in .helmignore';
  return error('subchart', message, { file });
}

interface Nesting {
  /** Places the chart in messages. */
  prefix: string;
  budget: Budget;
  depth: number;
}

/** Takes files as Helm would load them, with no dependency resolved, and unpacks the archives among the subcharts. */
export async function assembleChart(files: Files, { prefix, budget, depth }: Nesting): Promise<Chart> {
  assertDepth(depth);
  const { own, folders, archives } = splitFiles(new Map([...files].filter(([path]) => !isNeverPackaged(path))));
  const metadata = metadataOf(own, prefix);
  for (const [name, archive] of archives) {
    const file = `${prefix}charts/${name}`;
    if (!name.endsWith('.tgz')) throw new ProblemError(strayFile(file));
    const unpacked = await readTarball(archive, budget).catch((thrown) => {
      const isPlain = thrown instanceof UserError && !(thrown instanceof LimitError);
      throw isPlain ? new ProblemError(error('subchart', thrown.message, { file })) : thrown;
    });
    folders.set(name, unpacked);
  }
  const subcharts: Chart[] = [];
  for (const [name, inside] of folders) {
    subcharts.push(await assembleChart(inside, { prefix: `${prefix}charts/${name}/`, budget, depth: depth + 1 }));
  }
  return { metadata, files: withSubcharts(own, subcharts) };
}

export async function unpackChart(archive: Buffer): Promise<Chart> {
  const budget = new Budget();
  try {
    return await assembleChart(await readTarball(archive, budget), { prefix: '', budget, depth: 0 });
  } catch (thrown) {
    // Places inside an archive are not places in the repository.
    throw thrown instanceof ProblemError ? new UserError(`in the archive, ${thrown.message}`) : thrown;
  }
}

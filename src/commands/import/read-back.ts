import { sourcePath } from '../../lib/paths.ts';
import { describePlace, UserError } from '../../model/problem.ts';
import type { Options } from '../../options/table.ts';
import { locateRepository } from '../../repository/locate.ts';
import { scan } from '../../scan/scan.ts';
import type { Written } from './import-one.ts';

/** A stored chart holds its dependencies, so none has to be fetched. */
const NO_DOWNLOADS = { dependency: () => Promise.reject(new UserError('the stored chart does not hold it')) };

/** Scans the folder as `plan` will. The result tells what would keep one import from being adopted as it is. */
export async function readBack(
  root: string,
  options: Options,
): Promise<(name: string, written: Written) => Promise<string[]>> {
  const repository = locateRepository(root, root);
  const { appCharts, problems } = await scan(repository, { ...options, allowEmpty: true }, NO_DOWNLOADS);
  const declared = new Map(appCharts.map((appChart) => [appChart.name, appChart]));
  return async (name, { path, digest }) => {
    const place = sourcePath(repository.root, `${repository.directory}/${path}`);
    const errors = problems
      .filter(({ severity, rule }) => severity === 'error' || rule === 'location-credentials')
      .filter(({ file = '' }) => file === place || file.startsWith(`${place}/`))
      .map((problem) => `${describePlace(problem)}: ${problem.message}`);
    const chart = declared.get(name)?.chart;
    if (errors.length > 0 || (chart && digest ? await chart.withDigest(digest) : !chart && !digest)) return errors;
    return [
      'the folder does not package to the stored chart, often for a rule in its .helmignore; plan names the files',
    ];
  };
}

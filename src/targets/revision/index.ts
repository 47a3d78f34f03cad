import type { BaseRevision, BaseScan } from '../../model/base-revision.ts';
import { BUNDLED_REGISTRY } from '../../model/location.ts';
import { UserError } from '../../model/problem.ts';
import type { Target } from '../../model/target.ts';
import type { Options } from '../../options/table.ts';
import { installationOf } from './installation.ts';

async function readOnly(): Promise<never> {
  throw new UserError('a git revision cannot be written to; --base is for plan');
}

/** The repository at an earlier commit, as if that had been applied. */
export function revisionTarget(revision: BaseRevision, options: Options): Target {
  const { owner, commit } = revision;
  const registry = options.registry?.replace(/\/+$/, '') ?? BUNDLED_REGISTRY;
  let base: BaseScan | undefined;

  function chartAt(name: string, version: string) {
    const chart = base?.appCharts.find((declared) => declared.name === name)?.chart;
    return chart?.metadata.version === version ? chart : undefined;
  }

  return {
    name: { kind: 'revision', name: `the repository at ${commit.slice(0, 7)}` },
    async observe() {
      base ??= await revision.scan();
      return installationOf(base, { owner, commit, registry, environment: options.env });
    },
    async inspect(name, version) {
      const chart = chartAt(name, version);
      return chart ? { state: 'present', digest: chart.digest } : { state: 'absent' };
    },
    pull: async (name, version) => chartAt(name, version)?.load(),
    usersOf: async () => [],
    put: readOnly,
    remove: readOnly,
    close: revision.close,
  };
}

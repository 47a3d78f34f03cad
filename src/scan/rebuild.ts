import { join } from 'node:path';
import { isInside } from '../lib/paths.ts';
import { failed, type Result } from '../model/reason.ts';
import { isYamlName } from '../model/spec-file.ts';
import type { Options } from '../options/table.ts';
import type { Commits } from './commits.ts';
import { type ReadCandidate, readCandidate } from './read-candidate.ts';
import { holdsChart } from './repository.ts';
import { type Candidate, candidatesIn, type Survey } from './survey.ts';
import type { WrittenSpec } from './written-spec.ts';

/** An AppChart as a lock or a mark records it. */
export interface Recorded {
  /** As the spec gives it, without what the `versioned` policy adds. */
  name: string;
  commit: string;
  source: string;
  /** Tells apart the specs of one file that have the same name. */
  version?: string;
}

export interface Rebuilt extends ReadCandidate {
  /** The spec at that commit, before the overlay. */
  written?: WrittenSpec;
}

function candidatesAt({ candidates, repository }: Survey, { name, source }: Recorded, env?: string): Candidate[] {
  // The spec that claims such a chart may have been left out with --ignore.
  if (!isYamlName(source))
    return isInside('.', source) && holdsChart(join(repository.root, source)) ? [{ name, source }] : [];
  return candidatesIn(candidates, env).filter((candidate) => candidate.name === name && candidate.source === source);
}

/** Reads one AppChart as its commit declared it. The caller compares the chart's digest with the recorded one. */
export async function rebuild(
  { commits, options }: { commits: Commits; options: Pick<Options, 'namespace' | 'inUse' | 'skipRules' | 'env'> },
  recorded: Recorded,
  overlay?: WrittenSpec,
): Promise<Result<Rebuilt>> {
  const opened = await commits.open(recorded.commit);
  if (opened.failure) return opened;
  const results: Rebuilt[] = [];
  for (const candidate of candidatesAt(opened.value, recorded, options.env)) {
    results.push({ ...(await readCandidate(opened.value, candidate, overlay, options)), written: candidate.written });
  }
  const value = results.find(({ declared }) => declared?.chart?.metadata.version === recorded.version) ?? results[0];
  if (value) return { value };
  const where = options.env ? ` for ${options.env}` : '';
  return failed(
    'not-at-commit',
    `at ${recorded.commit.slice(0, 7)}, ${recorded.source} declares no ${recorded.name}${where}`,
  );
}

import { readdirSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { FAILSAFE_SCHEMA } from 'js-yaml';
import { isMap } from '../lib/data.ts';
import { ancestors, isInside, sourcePath } from '../lib/paths.ts';
import { MIB } from '../lib/sizes.ts';
import { decodeText, parseYaml } from '../lib/yaml/parse.ts';
import { error, type Problem, ProblemError, problemsOf, UserError } from '../model/problem.ts';
import type { Repository } from '../model/repository.ts';
import { suggest } from '../model/wording.ts';
import { parseValue } from './parse.ts';
import { OPTION_LIST, type Options } from './table.ts';

const CONFIG_FILE = 'chartsync.yaml';
const MAX_CONFIG_BYTES = MIB;

/** The nearest one, from the scanned folder up to the root. */
function findConfig({ root, directory }: Repository): string | undefined {
  for (const folder of ancestors(directory).filter((each) => isInside(root, each))) {
    const names = readdirSync(folder).filter((name) => /^chartsync\.ya?ml$/i.test(name));
    if (names.includes(CONFIG_FILE)) return join(folder, CONFIG_FILE);
    if (names[0]) {
      const file = sourcePath(root, join(folder, names[0]));
      throw new ProblemError(
        error('config', `options are read from ${CONFIG_FILE}, spelt exactly so; rename this file`, { file }),
      );
    }
  }
  return undefined;
}

function readEntry(key: string, value: unknown): Partial<Options> {
  const option = OPTION_LIST.find(({ name }) => name === key);
  if (!option) {
    const known = OPTION_LIST.filter(({ policy }) => policy).map(({ name }) => name);
    throw new UserError(`${key} is not an option; ${suggest(key, known)}`);
  }
  if (!option.policy) {
    const where = option.credential ? option.variable : `--${key} or ${option.variable}`;
    throw new UserError(`${key} cannot be set here, since a pull request can edit this file; use ${where}`);
  }
  if (value === '' || value === '~' || value === 'null') return {};
  const isList = option.type === 'list' && Array.isArray(value) && value.every((item) => typeof item === 'string');
  if (typeof value !== 'string' && !isList) {
    throw new UserError(`${key} takes ${option.type === 'list' ? 'a list of texts' : 'one value'}`);
  }
  return { [option.key]: parseValue(option, value, key) };
}

/** The policy options of the repository's `chartsync.yaml`. Throws a `ProblemError` with all its faults. */
export function readConfig(repository: Repository): Partial<Options> {
  const path = findConfig(repository);
  if (!path) return {};
  const file = sourcePath(repository.root, path);
  const refuse = (message: string) => new ProblemError(error('config', message, { file }));
  if (!isInside(repository.root, realpathSync.native(path)))
    throw refuse('this link leaves the repository; copy the file in');
  if (statSync(path).size > MAX_CONFIG_BYTES) throw refuse('this file may hold 1 MiB at most');
  const documents = parseYaml(decodeText(readFileSync(path)), { file, schema: FAILSAFE_SCHEMA });
  const [document, ...more] = documents.filter(({ value }) => value !== '' && value !== null);
  if (!document) return {};
  if (more.length > 0) throw refuse('this file has several documents; write all options in one');
  if (!isMap(document.value)) throw refuse('write one option on each line, such as "prune: true"');

  const options: Partial<Options> = {};
  const problems: Problem[] = [];
  for (const [key, value] of Object.entries(document.value)) {
    try {
      Object.assign(options, readEntry(key, value));
    } catch (thrown) {
      problems.push(...problemsOf(thrown, 'config', { file, line: document.lineOf([key]) }));
    }
  }
  if (problems.length > 0) throw new ProblemError(...problems);
  return options;
}

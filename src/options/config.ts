import { dirname, join } from 'node:path';
import { FAILSAFE_SCHEMA } from 'js-yaml';
import { type Data, isMap, mapAt } from '../lib/data.ts';
import { ancestors, isInside, sourcePath } from '../lib/paths.ts';
import { parseYaml } from '../lib/yaml.ts';
import { decodeText, MIB } from '../model/bytes.ts';
import { error, type Place, type Problem, ProblemError, problemsOf, UserError, withWayOut } from '../model/problem.ts';
import { pick } from '../model/records.ts';
import { ENVIRONMENT_NAME, type EnvironmentSettings, type Environments, type Repository } from '../model/repository.ts';
import { suggest } from '../model/wording.ts';
import { parseValue, withDefaults } from './parse.ts';
import { OPTION_LIST, type Options } from './table.ts';

const CONFIG_FILE = 'chartsync.yaml';
const MAX_CONFIG_BYTES = MIB;
const ENVIRONMENTS = 'environments';
const PINNED = 'pinned';
const EXAMPLE = 'write each on a line of its own, such as "staging: {}" or "production: {pinned: true}"';

function isEmpty(value: unknown): boolean {
  return value === undefined || value === '' || value === '~' || value === 'null';
}

/** The nearest one, from the scanned folder up to the root. */
function findConfig({ root, directory, files }: Repository): string | undefined {
  for (const folder of ancestors(directory).filter((each) => isInside(root, each))) {
    const names = files
      .list(folder)
      .map(({ name }) => name)
      .filter((name) => /^chartsync\.ya?ml$/i.test(name));
    if (names.includes(CONFIG_FILE)) return join(folder, CONFIG_FILE);
    if (names[0]) {
      const file = sourcePath(root, join(folder, names[0]));
      throw new ProblemError(
        error('config', withWayOut(`options are read from ${CONFIG_FILE}, spelt exactly so`, 'rename this file'), {
          file,
        }),
      );
    }
  }
  return undefined;
}

function readEntry(key: string, value: unknown, isInEnvironment: boolean): Partial<Options> {
  if (key === PINNED)
    throw new UserError(`${PINNED} belongs to an environment`, `move it there, under ${ENVIRONMENTS}`);
  const option = OPTION_LIST.find(({ name }) => name === key);
  if (!option) {
    const known = OPTION_LIST.filter(({ policy }) => policy).map(({ name }) => name);
    throw new UserError(`${key} is not an option`, suggest(key, [...known, isInEnvironment ? PINNED : ENVIRONMENTS]));
  }
  if (!option.policy) {
    const where = option.credential ? option.variable : `--${key} or ${option.variable}`;
    throw new UserError(`${key} cannot be set here, since a pull request can edit this file`, `use ${where}`);
  }
  if (isEmpty(value)) return {};
  const isList = option.type === 'list' && Array.isArray(value) && value.every((item) => typeof item === 'string');
  if (typeof value !== 'string' && !isList) {
    throw new UserError(`${key} takes ${option.type === 'list' ? 'a list of texts' : 'one value'}`);
  }
  return { [option.key]: parseValue(option, value, key) };
}

interface Config {
  options: Partial<Options>;
  /** By environment, the options that go over the file's own. */
  overrides: Map<string, Partial<Options>>;
  environments?: Environments;
}

/** Runs one step of reading, and notes its fault at that path of the file. */
type TryStep = (path: string[], step: (place: Place) => void) => void;

function readPolicy(entries: Data, path: string[], attempt: TryStep): Partial<Options> {
  const options: Partial<Options> = {};
  for (const [key, value] of Object.entries(entries)) {
    attempt([...path, key], (place) => {
      const entry = readEntry(key, value, path.length > 0);
      const places = Object.fromEntries(Object.keys(entry).map((each) => [each, place]));
      Object.assign(options, entry, { fromFile: { ...options.fromFile, ...places } });
    });
  }
  return options;
}

function readEnvironments(written: unknown, attempt: TryStep) {
  const byName = new Map<string, EnvironmentSettings>();
  const overrides = new Map<string, Partial<Options>>();
  attempt([ENVIRONMENTS], () => {
    if (!isMap(written) && !isEmpty(written)) throw new UserError(`${ENVIRONMENTS} is a map`, EXAMPLE);
  });
  for (const [name, value] of Object.entries(mapAt(written))) {
    const path = [ENVIRONMENTS, name];
    const { pinned, ...entries } = mapAt(value);
    const options = readPolicy(entries, path, attempt);
    const settings = { pinned: false, owner: options.owner };
    attempt(path, () => {
      if (!ENVIRONMENT_NAME.test(name)) {
        throw new UserError(`"${name}" cannot name an environment`, 'use at most 63 letters, digits, ".", "_" and "-"');
      }
      if (!isMap(value) && !isEmpty(value)) throw new UserError('an environment holds options', EXAMPLE);
    });
    attempt([...path, PINNED], () => {
      settings.pinned = !isEmpty(pinned) && parseValue({ type: 'boolean' }, String(pinned), PINNED) === true;
    });
    byName.set(name, settings);
    overrides.set(name, options);
  }
  return { byName, overrides };
}

/** The repository's `chartsync.yaml`. Throws a `ProblemError` with all its faults. */
function readConfig(repository: Repository): Config {
  const none = { options: {}, overrides: new Map() };
  const path = findConfig(repository);
  if (!path) return none;
  const file = sourcePath(repository.root, path);
  const refuse = (fact: string, wayOut?: string) =>
    new ProblemError(error('config', withWayOut(fact, wayOut), { file }));
  const { root, files } = repository;
  const real = files.realPath(path);
  if (!real) throw refuse('this link leads to nothing', 'correct it');
  if (!isInside(root, real)) throw refuse('this link leaves the repository', 'copy the file in');
  if (files.size(real) > MAX_CONFIG_BYTES) throw refuse('this file may hold 1 MiB at most');
  const documents = parseYaml(decodeText(files.read(real)), { file, schema: FAILSAFE_SCHEMA });
  const [document, ...more] = documents.filter(({ value }) => value !== '' && value !== null);
  if (!document) return none;
  if (more.length > 0) throw refuse('this file has several documents', 'write all options in one');
  if (!isMap(document.value))
    throw refuse('this file is not a map of options', 'write one option on each line, such as "prune: true"');

  const problems: Problem[] = [];
  const attempt: TryStep = (at, step) => {
    const place = { file, line: document.lineOf(at) };
    try {
      step(place);
    } catch (thrown) {
      problems.push(...problemsOf(thrown, 'config', place));
    }
  };
  const { [ENVIRONMENTS]: written, ...entries } = document.value;
  const options = readPolicy(entries, [], attempt);
  const { byName, overrides } = readEnvironments(written, attempt);
  if (problems.length > 0) throw new ProblemError(...problems);
  return { options, overrides, environments: byName.size > 0 ? { folder: dirname(path), byName } : undefined };
}

/** Settles the options: those given, over their environment's, over the rest of `chartsync.yaml`, over the defaults. */
export function configure(located: Repository, given: Partial<Options>): { repository: Repository; options: Options } {
  const { options, overrides, environments } = readConfig(located);
  // With no .git, the boundary may be as narrow as the scanned folder, and overlays lie outside that.
  const boundary =
    environments && isInside(environments.folder, located.boundary) ? environments.folder : located.boundary;
  const ofEnvironment = overrides.get(given.env ?? '') ?? {};
  const fromFile = pick({ ...options.fromFile, ...ofEnvironment.fromFile }, (key) => !Object.hasOwn(given, key));
  return {
    repository: { ...located, boundary, environments },
    options: withDefaults(options, ofEnvironment, given, { fromFile }),
  };
}

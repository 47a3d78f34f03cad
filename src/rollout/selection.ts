import { compileGlob } from '../chart/glob.ts';
import { type App, appId } from '../model/appchart.ts';
import { type Problem, UserError, warning } from '../model/problem.ts';

/** One side of `namespace/name`: what a name can hold, and wildcards. */
const PART = String.raw`(?:[a-z0-9.*?-]|\[\^?(?:[a-z0-9](?:-[a-z0-9])?)+\])+`;
const GLOB = new RegExp(`^${PART}(?:/${PART})?$`);

/** In a path `*` stops at a slash. Here it does not, so that `*-test` matches in every namespace. */
const withoutSlashes = (text: string) => text.replaceAll('/', ':');

function patternsOf(flag: string, values: readonly string[]) {
  // A name holds neither commas nor spaces.
  const globs = values.flatMap((value) => value.split(/[,\s]+/).filter(Boolean));
  const isEmpty = flag === '--apps' && values.length > 0 && globs.length === 0;
  const bad = isEmpty ? values[0] : globs.find((glob) => !GLOB.test(glob));
  if (bad !== undefined) {
    const accepted = 'give namespace/name in lower case, with *, ? or [a-z] if you like, such as workspace/*';
    throw new UserError(`${flag} cannot be ${JSON.stringify(bad)}; ${accepted}`);
  }
  return globs.map((glob) => {
    const match = compileGlob(withoutSlashes(glob));
    return { flag, glob, matches: (text: string) => match([...withoutSlashes(text)]) === true };
  });
}

type Pattern = ReturnType<typeof patternsOf>[number];

/** `all` are the installation's apps. A glob that matches none of them is most likely misspelt. */
export function selectApps(
  options: { apps: readonly string[]; exclude: readonly string[] },
  all: readonly App[],
): { isSelected(app: App): boolean; problems: Problem[] } {
  const [wanted, excluded] = [patternsOf('--apps', options.apps), patternsOf('--exclude', options.exclude)];
  const matchesAny = (patterns: readonly Pattern[], app: App) => patterns.some(({ matches }) => matches(appId(app)));
  const idle = [...wanted, ...excluded].filter((pattern) => !all.some((app) => matchesAny([pattern], app)));
  const describe = ({ flag, glob }: Pattern) =>
    `${flag} ${glob} matches no app; globs match namespace/name, as in workspace/* or */shop`;
  // To go on would deploy the very app that --exclude was meant to spare.
  const isHalf = ({ glob, matches }: Pattern) =>
    !/[/*]/.test(glob) || all.some(({ namespace, name }) => matches(name) || matches(namespace));
  const fatal = idle.find(isHalf) ?? (wanted.every((each) => idle.includes(each)) ? wanted[0] : undefined);
  if (fatal) throw new UserError(describe(fatal));
  return {
    isSelected: (app) => (wanted.length === 0 || matchesAny(wanted, app)) && !matchesAny(excluded, app),
    problems: idle.map((pattern) => warning('no-match', describe(pattern))),
  };
}

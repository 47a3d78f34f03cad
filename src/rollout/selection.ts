// Which apps a rollout takes, in which order, and how many at a time.
import { compileGlob } from '../chart/helmignore.ts';
import { type App, appId } from '../model/appchart.ts';
import { type Problem, UserError, warning, withWayOut } from '../model/problem.ts';
import type { Candidate } from './context.ts';

/** One side of `namespace/name`: what a name can hold, and wildcards. */
const PART = String.raw`(?:[a-z0-9.*?-]|\[\^?(?:[a-z0-9](?:-[a-z0-9])?)+\])+`;
const GLOB = new RegExp(`^${PART}(?:/${PART})?$`);

/** In a path `*` stops at a slash. Here it does not, so that `*-test` matches in every namespace. */
const withoutSlashes = (text: string) => text.replaceAll('/', ':');

function parseGlobs(flag: string, values: readonly string[]) {
  // A name holds neither commas nor spaces.
  const globs = values.flatMap((value) => value.split(/[,\s]+/).filter(Boolean));
  const isEmpty = flag === '--apps' && values.length > 0 && globs.length === 0;
  const bad = isEmpty ? values[0] : globs.find((glob) => !GLOB.test(glob));
  if (bad !== undefined) {
    const accepted = 'give namespace/name in lower case, with *, ? or [a-z] if you like, such as workspace/*';
    throw new UserError(`${flag} cannot be ${JSON.stringify(bad)}`, accepted);
  }
  return globs.map((glob) => {
    const match = compileGlob(withoutSlashes(glob));
    return { flag, glob, matches: (text: string) => match([...withoutSlashes(text)]) === true };
  });
}

type Pattern = ReturnType<typeof parseGlobs>[number];

/** `all` are the installation's apps. A glob that matches none of them is most likely misspelt. */
export function selectApps(
  options: { apps: readonly string[]; exclude: readonly string[] },
  all: readonly App[],
): { isSelected(app: App): boolean; problems: Problem[] } {
  const [wanted, excluded] = [parseGlobs('--apps', options.apps), parseGlobs('--exclude', options.exclude)];
  const matchesAny = (patterns: readonly Pattern[], app: App) => patterns.some(({ matches }) => matches(appId(app)));
  const idle = [...wanted, ...excluded].filter((pattern) => !all.some((app) => matchesAny([pattern], app)));
  const describe = ({ flag, glob }: Pattern) =>
    withWayOut(`${flag} ${glob} matches no app`, 'globs match namespace/name, as in workspace/* or */shop');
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

export type WaveSize = { apps: number } | { percent: number };

export function parseWaves(text: string): WaveSize[] {
  return text.split(',').map((item) => {
    const [, apps, percent] = /^\s*(?:(\d{1,9})|(\d{1,3}(?:\.\d+)?)\s*%)\s*$/.exec(item) ?? [];
    if (Number(apps) > 0) return { apps: Number(apps) };
    if (Number(percent) > 0 && Number(percent) <= 100) return { percent: Number(percent) };
    const accepted = 'give counts from 1 and shares up to 100%, with commas between them, such as 1,5,25%';
    throw new UserError(`--waves cannot be ${JSON.stringify(text)}`, accepted);
  });
}

/** The apps whose deploy proves most come first: those that get new Pods. Otherwise the order stays. */
export function orderCandidates(candidates: readonly Candidate[]): Candidate[] {
  const rank = ({ keepsPods, replacesPods }: Candidate) => (keepsPods ? 2 : Number(replacesPods === false));
  return candidates.toSorted((a, b) => rank(a) - rank(b));
}

/**
 * Takes a wave's apps off the front of `queue`. `wave` counts from 1. The last size repeats, and a share of the `total`
 * is rounded up. An app that keeps its Pods is in the first wave only if no other is left.
 */
export function takeWave(queue: Candidate[], sizes: readonly WaveSize[], wave: number, total: number): Candidate[] {
  const size = sizes[Math.min(wave, sizes.length) - 1] ?? { apps: 1 };
  const amount = 'apps' in size ? size.apps : Math.max(1, Math.ceil((size.percent * total) / 100));
  const proving = wave === 1 ? queue.findIndex(({ keepsPods }) => keepsPods) : -1;
  return queue.splice(0, proving > 0 ? Math.min(amount, proving) : amount);
}

/** The wave of each candidate, if all goes well. */
export function planWaves(candidates: readonly Candidate[], sizes: readonly WaveSize[]): Map<App, number> {
  const [queue, waves] = [[...candidates], new Map<App, number>()];
  for (let wave = 1; queue.length > 0; wave++) {
    for (const { app } of takeWave(queue, sizes, wave, candidates.length)) waves.set(app, wave);
  }
  return waves;
}

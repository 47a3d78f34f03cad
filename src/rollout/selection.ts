import { compileGlob } from '../chart/glob.ts';
import { type App, appId } from '../model/appchart.ts';
import { type Problem, UserError, warning } from '../model/problem.ts';

/** In a path `*` stops at a slash. Here it does not, so that `*-test` matches in every namespace. */
const withoutSlashes = (text: string) => text.replaceAll('/', ':');

function patternsOf(flag: string, globs: readonly string[]) {
  // A name holds neither commas nor spaces.
  return globs
    .flatMap((glob) => glob.split(/[,\s]+/).filter(Boolean))
    .map((glob) => {
      if (/[{}!]/.test(glob))
        throw new UserError(`${flag} ${glob}: a glob can hold *, ? and [a-z]; repeat ${flag} for several`);
      const match = compileGlob(withoutSlashes(glob));
      return { given: `${flag} ${glob}`, matches: (app: App) => match([...withoutSlashes(appId(app))]) === true };
    });
}

/** `all` are the installation's apps. A glob that matches none of them is most likely misspelt. */
export function selectApps(
  options: { apps: readonly string[]; exclude: readonly string[] },
  all: readonly App[],
): { isSelected(app: App): boolean; problems: Problem[] } {
  const [wanted, excluded] = [patternsOf('--apps', options.apps), patternsOf('--exclude', options.exclude)];
  const idle = [...wanted, ...excluded].filter(({ matches }) => !all.some(matches));
  const describe = ({ given }: { given: string }) =>
    `${given} matches no app; globs match namespace/name, as in workspace/*`;
  const withoutNamespace = idle.find(({ given }) => !/[/*]/.test(given));
  const fatal = withoutNamespace ?? (wanted.every((each) => idle.includes(each)) ? wanted[0] : undefined);
  if (fatal) throw new UserError(describe(fatal));
  return {
    isSelected: (app) =>
      (options.apps.length === 0 || wanted.some(({ matches }) => matches(app))) &&
      !excluded.some(({ matches }) => matches(app)),
    problems: idle.map((pattern) => warning('no-match', describe(pattern))),
  };
}

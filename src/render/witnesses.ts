// Helm stops at its first error, so each app that fails costs a process. To see that a chart fails for all of them,
// it is enough to try one of each kind that its conditions can tell apart.
import { isMap } from '../lib/data.ts';
import type { Chart } from '../model/chart.ts';
import type { Release } from './release.ts';
import { actionsOf } from './templates.ts';

const COMPARES = /(?<![.$\w"])(eq|ne|[lg][te]|has\w*|contains|\w*[rR]egexMatch|semverCompare)\s/;

/** What the chart's conditions compare with. */
function literalsOf(chart: Chart): { texts: string[]; numbers: number[] } {
  const code = actionsOf(chart)
    .flatMap(({ text }) => (COMPARES.test(text) ? [text] : []))
    .join('\n');
  const texts = [...code.matchAll(/"([^"\n]+)"/g)].map(([, text = '']) => text);
  return { texts: [...new Set(texts)], numbers: [...new Set(code.match(/(?<![\w.])\d+(\.\d+)?/g))].map(Number) };
}

/** Gives the way to pick the releases that have a trait that none before them had. */
export function witnessPicker(chart: Chart): (releases: readonly Release[]) => Release[] {
  const { texts, numbers } = literalsOf(chart);
  const seen = new Set<string>();
  const sizeOf = (size: number) => [0, ...numbers].map((number) => Math.sign(size - number)).join();

  function traitsOf(value: unknown, path: string): string[] {
    if (isMap(value)) return Object.entries(value).flatMap(([key, inner]) => traitsOf(inner, `${path}.${key}`));
    if (Array.isArray(value))
      return [`${path} has ${sizeOf(value.length)}`, ...value.flatMap((item) => traitsOf(item, path))];
    if (typeof value === 'number') return [`${path} is ${sizeOf(value)}`, `${path} has ${String(value).length} digits`];
    if (typeof value !== 'string') return [`${path} is ${value}`];
    const matches = texts
      .filter((text) => value.includes(text))
      .map((text) => [text, value.startsWith(text), value.endsWith(text)]);
    return [
      `${path} has ${sizeOf(value.length)}`,
      ...(matches.length > 0 ? matches : ['no text']).map((each) => `${path} holds ${each}`),
    ];
  }

  return (releases) => {
    const settings = [...new Set(releases.flatMap(({ userConfig }) => Object.keys(userConfig)))];
    return releases.filter((release) => {
      const known = seen.size;
      for (const trait of traitsOf(release, '')) seen.add(trait);
      for (const name of settings) if (!Object.hasOwn(release.userConfig, name)) seen.add(`lacks ${name}`);
      return seen.size > known;
    });
  };
}

// Fields that can never change once an app is deployed, and so must not hold what changes.
import { at, scalarsOf } from '../../lib/data.ts';
import { type Finding, finding } from '../../validate/finding.ts';
import type { Subject } from './subject.ts';

const IMMUTABLE = ['selector', 'volumeClaimTemplates'];

export function* checkImmutable({ chart: { metadata }, objects, release, quote }: Subject): Iterable<Finding> {
  const { stageID, start } = release.epinio;
  const version = metadata.version.split('+')[0] ?? '';
  const changing: [what: string, failing: string, isIn: (text: string) => boolean][] = [
    ["the chart's version", 'upgrade to a later version', (text) => text.includes(version)],
    ["the chart's appVersion", 'upgrade to a later appVersion', (text) => text !== '' && text === metadata.appVersion],
    ['the stage or the start time', 'later push or restart', (text) => text !== '' && [stageID, start].includes(text)],
  ];
  for (const object of objects.filter(({ group, isHook }) => group === 'apps' && !isHook)) {
    for (const field of IMMUTABLE) {
      const texts = scalarsOf(at(object.body, 'spec', field));
      const [what, failing] = changing.find(([, , isIn]) => texts.some(isIn)) ?? [];
      if (!what) continue;
      const fact = `the ${quote(object.kind)}'s spec.${field} is immutable but holds ${what}, so every ${failing} will fail`;
      yield finding('selector-changes', object, { fact, advice: 'leave that label out of it' }, ['spec', field]);
    }
  }
}

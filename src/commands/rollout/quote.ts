import { listAt, scalarsOf, textAt } from '../../lib/data.ts';
import type { LiveAppChart } from '../../model/appchart.ts';
import type { Chart } from '../../model/chart.ts';
import { oneLine, vocabularyOf } from '../../report/vocabulary.ts';
import type { Rollout } from '../../rollout/context.ts';

/** With no secret to look for, a masker hides nothing. */
const ANY_SECRET = 'chartsync0any0secret';

/**
 * Helm's errors quote rendered objects, and with them the app's environment. So a word stays only if it is the chart's
 * own, or a plain word that is part of no value.
 */
export function quoterOf(chart: Chart, appCharts: readonly LiveAppChart[]): Rollout['quote'] {
  const vocabulary = vocabularyOf(
    [chart],
    appCharts.map(({ name }) => name),
  );
  return (said, { stored, data, release }) => {
    const deployed = listAt(release?.values, 'epinio', 'env').map((entry) => textAt(entry, 'value'));
    const values = scalarsOf([deployed, data?.environment, stored?.settings, appCharts.map(({ spec }) => spec.values)]);
    const secrets = [ANY_SECRET, ...values, ...values.map((value) => Buffer.from(value).toString('base64'))];
    const text = [...secrets, ...Object.keys(data?.environment ?? {})].join(' ').toLowerCase();
    const words = new Set(text.split(/[^a-z]+/));
    const isHarmless = (word: string) =>
      /^[a-z]+$/.test(word) && !(word.length > 3 ? text.includes(word) : words.has(word));
    return oneLine(vocabulary.masker(secrets, isHarmless)(said));
  };
}

/** A change that damages an app counts as breaking, though Helm carries it out. */
export const HARMFUL = ['breaking', 'damaging'];

/** `{ blocked, of, share }` among the results with one of those truths. */
export function tally(results, truths, level) {
  const all = results.filter(({ truth }) => truths.includes(truth));
  const blocked = all.filter(({ verdicts }) => verdicts[level].blocked).length;
  return { blocked, of: all.length, share: blocked / all.length };
}

export const risksOf = ({ change }) => change.impact?.groups.flatMap(({ risks = [] }) => risks) ?? [];

/** One line for each miss and each false alarm. */
export function mistakes(results, level) {
  return results.flatMap(({ kind, name, truth, why, verdicts }) => {
    const { blocked, change } = verdicts[level];
    if (HARMFUL.includes(truth)) return blocked ? [] : [`missed: ${kind}: ${name}: ${why.slice(0, 300)}`];
    return blocked ? [`false alarm: ${kind}: ${name}: ${change.reasons.join('; ')}`] : [];
  });
}

/** A Markdown table of how many changes each level blocked. */
export function table(results) {
  const cell = ({ blocked, of, share }) => `${blocked} of ${of}${of ? ` (${(100 * share).toFixed(1)}%)` : ''}`;
  const rows = Object.keys(results[0].verdicts).map((level) => {
    const missed = results.filter(({ truth, verdicts }) => HARMFUL.includes(truth) && !verdicts[level].blocked);
    const warned = missed.filter(({ verdicts }) => risksOf(verdicts[level]).length > 0);
    const [harmful, ...others] = [HARMFUL, ['safe'], ['broken anyway']].map((truths) => tally(results, truths, level));
    return [level, cell(harmful), `${warned.length} of ${missed.length}`, ...others.map(cell)];
  });
  const head = ['Plan', 'Breaking, blocked', 'Missed, with a risk', 'Safe, blocked', 'Broken anyway, blocked'];
  return [head, head.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`).join('\n');
}

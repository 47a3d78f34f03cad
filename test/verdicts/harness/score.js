const TRUTHS = ['breaking', 'safe', 'damaging', 'broken anyway'];

/** `{ blocked, of, share }` among the results with that truth. */
export function tally(results, truth, level) {
  const all = results.filter((result) => result.truth === truth);
  const blocked = all.filter(({ verdicts }) => verdicts[level].blocked).length;
  return { blocked, of: all.length, share: blocked / all.length };
}

/** One line for each miss and each false alarm. */
export function mistakes(results, level) {
  return results.flatMap(({ kind, name, truth, why, verdicts }) => {
    const { blocked, change } = verdicts[level];
    if (truth === 'breaking' && !blocked) return [`missed: ${kind}: ${name}: ${why.slice(0, 300)}`];
    return truth === 'safe' && blocked ? [`false alarm: ${kind}: ${name}: ${change.reasons.join('; ')}`] : [];
  });
}

/** A Markdown table of how many changes each level blocked. */
export function table(results) {
  const cell = ({ blocked, of, share }) => `${blocked} of ${of}${of ? ` (${(100 * share).toFixed(1)}%)` : ''}`;
  const rows = Object.keys(results[0].verdicts).map((level) => {
    const [breaking, ...others] = TRUTHS.map((truth) => tally(results, truth, level));
    return [level, cell(breaking), breaking.of - breaking.blocked, ...others.map(cell)];
  });
  const head = ['Level', 'Breaking, blocked', 'Missed', 'False alarms', 'Damaging, blocked', 'Broken anyway, blocked'];
  return [head, head.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`).join('\n');
}

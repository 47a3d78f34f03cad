import { createHash } from 'node:crypto';
import { posix } from 'node:path';
import type { DeclaredAppChart } from '../model/appchart.ts';
import type { Chart } from '../model/chart.ts';
import type { Place, Problem } from '../model/problem.ts';
import { SEVERITIES } from '../model/rule-ids.ts';
import type { Finding } from '../validate/finding.ts';
import { lineOf } from './locate.ts';

function placeOf({ rule, source, field, line }: Finding, declared: DeclaredAppChart, chart: Chart): Place {
  if (rule === 'setting-unread') return declared.place;
  const inChart = (path: string) => posix.join(declared.chart?.directory ?? '.', path);
  // A subchart's file need not exist in the repository, but Chart.yaml says where it comes from.
  if (!source || source.startsWith('charts/')) return { file: inChart('Chart.yaml') };
  const found = field ? lineOf(String(chart.files.get(source) ?? ''), field.object, field.path) : line;
  return { file: inChart(source), ...(found ? { line: found } : {}) };
}

export function problemOf(found: Finding, declared: DeclaredAppChart, chart: Chart): Problem {
  const { rule, fact, advice, source } = found;
  const inside = source?.startsWith('charts/') ? ` (in ${source})` : '';
  return {
    severity: SEVERITIES[rule],
    rule,
    ...placeOf(found, declared, chart),
    message: `${advice ? `${fact}; ${advice}` : fact}${inside}`,
    chart: declared.name,
    id: createHash('sha256').update(found.id).digest('hex').slice(0, 16),
  };
}

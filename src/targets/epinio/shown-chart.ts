import { completeSpec, type LiveAppChart } from '../../model/appchart.ts';
import { sha256 } from '../../model/bytes.ts';
import { splitMarkLine } from '../../model/marks.ts';
import type { ChartReply } from './replies.ts';

/** The API does not show that a Helm release owns an AppChart, so those of Epinio's own release go by their names. */
const SHIPPED = ['standard', 'stateful', 'gateway-api-application'];

/** An AppChart as the API shows it. */
export interface ShownChart {
  live: LiveAppChart;
  createdAt: string;
  /** Apps use it, in any namespace. Always false before Epinio 1.14.1. */
  bound: boolean;
  pushPending: boolean;
}

/** To PATCH, an empty text means "keep". So a text of spaces, the empty one too, is written with one space more. */
export function toShortDescription(text: string): string {
  return /^ *$/.test(text) ? `${text} ` : text;
}

function fromShortDescription(text: string): string {
  return /^ +$/.test(text) ? text.slice(1) : text;
}

export function readShownChart({ bound_apps, ...reply }: ChartReply): ShownChart {
  const { name, createdAt } = reply.meta;
  const { description, marks, pushPending, untouchable } = splitMarkLine(reply.description ?? '');
  const spec = completeSpec({
    description,
    shortDescription: fromShortDescription(reply.short_description ?? ''),
    helmChart: reply.helm_chart ?? '',
    helmRepo: reply.helm_repo ?? '',
    values: reply.values ?? {},
    settings: reply.settings ?? {},
  });
  const shipped = !marks && SHIPPED.includes(name) ? "belongs to Epinio's own Helm release" : undefined;
  // Go writes the keys of a map in order, so equal AppCharts give equal text.
  const revision = sha256(JSON.stringify(reply));
  return {
    live: { name, spec, labels: {}, annotations: {}, marks, untouchable: untouchable ?? shipped, revision },
    createdAt: createdAt ?? '',
    bound: bound_apps ?? false,
    pushPending: pushPending ?? false,
  };
}

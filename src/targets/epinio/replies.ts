import * as z from 'zod/mini';
import { isMap } from '../../lib/data.ts';
import { belongsTo, completeSpec, type LiveAppChart } from '../../model/appchart.ts';
import { sha256 } from '../../model/bytes.ts';
import { splitMarkLine } from '../../model/mark-line.ts';

// What chartsync reads of Epinio's replies. Parsing drops all else, and with it the environment of apps.
// Go leaves empty members out, and writes an empty list or map as null.

const text = z.nullish(z.string());
const list = <Item extends z.ZodMiniType>(item: Item) =>
  z.pipe(
    z.nullish(z.array(item)),
    z.transform((items) => items ?? []),
  );

/** Keeps a key named `__proto__`, which `z.record` drops. */
const map = <Value extends z.ZodMiniType>(value: Value) =>
  z.nullish(
    z.custom<Record<string, z.infer<Value>>>(
      (given) => isMap(given) && Object.values(given).every((item) => value.safeParse(item).success),
    ),
  );

const setting = z.object({
  type: z.string(),
  minimum: z.optional(z.string()),
  maximum: z.optional(z.string()),
  enum: z.optional(z.array(z.string())),
});

export const infoReply = z.object({ version: z.string() });

export const userReply = z.object({
  user: z.string(),
  roles: list(z.object({ id: z.string(), namespace: text, actions: list(z.string()) })),
});

export const chartReply = z.object({
  meta: z.object({ name: z.string(), createdAt: text }),
  description: text,
  short_description: text,
  helm_chart: text,
  helm_repo: text,
  values: map(z.string()),
  settings: map(setting),
  bound_apps: z.nullish(z.boolean()),
});

export const chartsReply = list(chartReply);

export const appsReply = list(
  z.object({
    meta: z.object({ name: z.string(), namespace: z.string() }),
    configuration: z.object({ appchart: text, settings: map(z.string()), routes: list(z.string()) }),
  }),
);

export const appReply = z.object({
  meta: z.object({ createdAt: text }),
  status: text,
  deployment: z.nullish(z.object({ replicas: z.nullish(z.record(z.string(), z.nullish(z.object({})))) })),
});

export const appStateReply = z.object({
  operation: z.nullish(z.object({ id: z.string(), phase: z.string().check(z.toLowerCase()), error: text })),
});

export const errorReply = z.object({ errors: z.array(z.object({ title: z.string() })) });

export type User = z.infer<typeof userReply>;
export type AppReply = z.infer<typeof appReply>;
export type AppState = z.infer<typeof appStateReply>;
type ChartReply = z.infer<typeof chartReply>;

/** The API does not show that a Helm release owns an AppChart, so those of Epinio's own release go by their names. */
const SHIPPED = ['standard', 'stateful', 'gateway-api-application'];

/** An AppChart as the API shows it. */
export interface ApiAppChart {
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

export function readApiAppChart({ bound_apps, ...reply }: ChartReply): ApiAppChart {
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
  const shipped = !marks && SHIPPED.includes(name) ? belongsTo("Epinio's own Helm release") : undefined;
  // Go writes the keys of a map in order, so equal AppCharts give equal text.
  const revision = sha256(JSON.stringify(reply));
  return {
    live: { name, spec, labels: {}, annotations: {}, marks, untouchable: untouchable ?? shipped, revision },
    createdAt: createdAt ?? '',
    bound: bound_apps ?? false,
    pushPending: pushPending ?? false,
  };
}

import * as z from 'zod/mini';
import { isMap } from '../../lib/data.ts';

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
export type ChartReply = z.infer<typeof chartReply>;

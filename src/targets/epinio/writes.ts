import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { packChart } from '../../chart/archive.ts';
import { NetworkError } from '../../clients/http/errors.ts';
import { isTransient } from '../../clients/http/retry.ts';
import { completeSpec, type LiveAppChart, type Location } from '../../model/appchart.ts';
import type { Chart } from '../../model/chart.ts';
import { isPushed, pushedLocation, sameLocation } from '../../model/location.ts';
import { withMarkLine } from '../../model/mark-line.ts';
import { UserError } from '../../model/problem.ts';
import type { Runtime } from '../../model/runtime.ts';
import type { Put } from '../../model/target.ts';
import { changedSincePlan } from '../registry-backed.ts';
import { type ChartFields, chartUpload, type EpinioApi, unlessAbsent } from './api.ts';
import { EpinioRefusal } from './refusal.ts';
import { type ApiAppChart, toShortDescription } from './replies.ts';

const MAX_ATTEMPTS = 3;
const RETRY_DELAY_MS = 250;

/** A test of the AppChart as it is now. Undefined is one that does not exist. */
type Condition = (now: ApiAppChart | undefined) => boolean;

interface GuardedWrite {
  name: string;
  /** Whether it may be sent. */
  expects: Condition;
  send(now: ApiAppChart | undefined): Promise<void>;
  /** Whether there is no more need to send it. */
  isDone: Condition;
}

/** Whether the failure is transient, and may have come after the write took effect. */
function isUncertain(thrown: unknown): boolean {
  // The connection has already retried a 429 and an unreachable host.
  if (thrown instanceof EpinioRefusal) return thrown.response.status !== 429 && isTransient(thrown.response);
  return thrown instanceof NetworkError && thrown.failure !== 'unreachable' && isTransient(thrown);
}

/**
 * The API has no preconditions, so the AppChart is read again just before each attempt.
 * That read also shows whether an attempt whose reply was lost took effect.
 */
async function guardedWrite(api: EpinioApi, { stopping }: Runtime, write: GuardedWrite): Promise<void> {
  let failure: unknown;
  for (let attempt = 0; ; attempt++) {
    const now = await api.show(write.name).catch((thrown) => Promise.reject(failure ?? thrown));
    if (write.isDone(now)) return;
    if (!write.expects(now)) throw changedSincePlan(`the AppChart ${write.name}`);
    if (attempt === MAX_ATTEMPTS || (failure && stopping.aborted)) throw failure;
    try {
      return await write.send(now);
    } catch (thrown) {
      if (!isUncertain(thrown)) throw thrown;
      failure = thrown;
    }
    await sleep(RETRY_DELAY_MS * 2 ** attempt);
  }
}

/** To Epinio, a chart server's URL is a tarball like any other. */
function isPushedByEpinio(registry: string, name: string, location: Location): boolean {
  return location.helmRepo !== '' && isPushed(registry, name, location);
}

export interface EpinioSession {
  api: EpinioApi;
  runtime: Runtime;
  /** As the plan took it. */
  registry: string;
}

function isUnchanged(live: LiveAppChart | undefined): Condition {
  return (now) => now?.live.revision === live?.revision;
}

/** The description as the API holds it. */
function markedDescription({ live: { spec, marks }, pushPending }: ApiAppChart): string {
  return marks ? withMarkLine(spec.description, marks, { pushPending }) : spec.description;
}

/** Epinio deletes an AppChart under its apps, and before 1.14.3 also moves one. */
function assertUnused(now: ApiAppChart | undefined): void {
  if (now?.bound) throw new UserError(`apps use ${now.live.name}, which the plan did not see`, 'plan again');
}

function buildFields({ appChart: { spec }, marks }: Put, now: ApiAppChart | undefined): ChartFields {
  const { description, shortDescription, values, settings } = spec;
  const staysEmpty = shortDescription === '' && !now?.live.spec.shortDescription;
  return {
    description: withMarkLine(description, marks),
    short_description: staysEmpty ? undefined : toShortDescription(shortDescription),
    values,
    settings,
  };
}

/** Whether the AppChart is all that `put` asks for. Where a pushed chart is stored is for Epinio to say. */
function matchesPut(put: Put): Condition {
  const { appChart, marks, chart } = put;
  return (now) => {
    if (!now) return false;
    const helmRepo = chart ? now.live.spec.helmRepo : appChart.spec.helmRepo;
    return (
      markedDescription(now) === withMarkLine(appChart.spec.description, marks) &&
      isDeepStrictEqual(now.live.spec, completeSpec({ ...appChart.spec, helmRepo }))
    );
  };
}

export function remove({ api, runtime }: EpinioSession, live: LiveAppChart): Promise<void> {
  return guardedWrite(api, runtime, {
    name: live.name,
    expects: isUnchanged(live),
    isDone: (now) => !now,
    async send(now) {
      assertUnused(now);
      await api.delete(live.name).catch(unlessAbsent);
    },
  });
}

/** For a change that neither PATCH nor a push can make. */
async function recreate(session: EpinioSession, live: LiveAppChart, create: () => Promise<void>): Promise<void> {
  await remove(session, live);
  try {
    await create();
  } catch (thrown) {
    if (!(thrown instanceof UserError)) throw thrown;
    throw new UserError(
      thrown.message,
      `the old ${live.name} is already deleted, and the next apply creates the new one`,
    );
  }
}

function createOrUpdate({ api, runtime }: EpinioSession, put: Put, live: LiveAppChart | undefined): Promise<void> {
  const { name, spec } = put.appChart;
  const moves = !live || !sameLocation(live.spec, spec);
  return guardedWrite(api, runtime, {
    name,
    expects: isUnchanged(live),
    isDone: matchesPut(put),
    send(now) {
      if (!moves) return api.update(name, buildFields(put, now));
      assertUnused(now);
      const fields = { ...buildFields(put, now), helm_chart: spec.helmChart, helm_repo: spec.helmRepo };
      return now ? api.update(name, fields) : api.create(name, fields);
    },
  });
}

function putWithoutChart(session: EpinioSession, put: Put): Promise<void> {
  const { appChart, live } = put;
  const { name, spec } = appChart;
  if (live && sameLocation(live.spec, spec)) return createOrUpdate(session, put, live);
  if (isPushedByEpinio(session.registry, name, spec)) {
    throw new UserError(`Epinio's API points ${name} at its own registry only by a push`, 'declare it with its chart');
  }
  if (live && (isPushedByEpinio(session.registry, name, live.spec) || (live.spec.helmRepo && !spec.helmRepo))) {
    return recreate(session, live, () => createOrUpdate(session, put, undefined));
  }
  return createOrUpdate(session, put, live);
}

/**
 * Epinio creates the AppChart before it stores the chart, so only the reply to a push proves that it is stored. The
 * push therefore carries the marks as pending, which makes a next run push again, and a PATCH records the digest.
 */
async function putWithChart(session: EpinioSession, put: Put, chart: Chart): Promise<void> {
  const { api, runtime, registry } = session;
  const { appChart, marks, live } = put;
  const { name, spec } = appChart;
  const { helmChart } = pushedLocation(registry, name, chart.metadata.version);
  const description = withMarkLine(spec.description, marks, { pushPending: true });
  const upload = chartUpload({ name, description }, await packChart(chart));
  const isPending: Condition = (now) =>
    now?.live.spec.helmChart === helmChart && markedDescription(now) === description;

  async function push(before: LiveAppChart | undefined): Promise<void> {
    await guardedWrite(api, runtime, {
      name,
      expects: (now) => isUnchanged(before)(now) || isPending(now),
      isDone: () => false,
      async send(now) {
        assertUnused(now);
        // A push can fail after it overwrote the version. The old digest must not be left on the new content.
        if (now?.live.marks?.digest && now.live.spec.helmChart === helmChart) await overwrite(now);
        else await api.push(name, upload);
      },
    });
    await guardedWrite(api, runtime, {
      name,
      expects: isPending,
      isDone: matchesPut(put),
      send: (now) => api.update(name, buildFields(put, now)),
    });
  }

  async function overwrite(now: ApiAppChart): Promise<void> {
    await api.update(name, { description });
    await api.push(name, upload).catch(async (thrown) => {
      const storedNothing = thrown instanceof EpinioRefusal && thrown.response.status < 500;
      if (storedNothing && isPending(await api.show(name))) {
        await api.update(name, { description: markedDescription(now) });
      }
      throw thrown;
    });
  }

  if (live && !isPushedByEpinio(registry, name, live.spec)) await recreate(session, live, () => push(undefined));
  else await push(live);
}

export async function put(session: EpinioSession, request: Put): Promise<void> {
  await (request.chart ? putWithChart(session, request, request.chart) : putWithoutChart(session, request));
}

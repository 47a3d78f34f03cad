// The chart servers of one installation: the one that new content is served from, and those that AppCharts point at.
import { type ChartServer, installedServerUrl, openChartServer, parseServiceUrl } from '../../clients/chart-server.ts';
import { attempt, isAllowed, kubeApi } from '../../clients/kube/api.ts';
import type { KubeSession } from '../../clients/kube/session.ts';
import type { LiveAppChart, Location } from '../../model/appchart.ts';
import { FIRST_WITH_PUSH, isKnownAtLeast } from '../../model/epinio-version.ts';
import { parseServedUrl } from '../../model/location.ts';
import { UserError } from '../../model/problem.ts';
import { describeReason, reason } from '../../model/reason.ts';
import type { Runtime } from '../../model/runtime.ts';
import type { ChartServerFault, ChartServers } from '../../model/target.ts';
import type { Options } from '../../options/table.ts';
import type { RegistryAccess } from './registry.ts';

function chosenUrl({ chartServer, namespace }: Options): string {
  if (!chartServer) return installedServerUrl(namespace);
  const url = URL.parse(chartServer);
  if (url && /^https?:$/.test(url.protocol) && url.href === `${url.origin}${url.pathname}`) {
    return url.href.replace(/\/+$/, '');
  }
  throw new UserError(
    '--chart-server is not the address of a server',
    'write http(s)://HOST[/PATH], with no login or query',
  );
}

export function openChartServers(runtime: Runtime, options: Options, session: KubeSession) {
  const url = chosenUrl(options);
  const opened = new Map<string, ChartServer>();

  function serverAt(address: string): ChartServer {
    const server = opened.get(address) ?? openChartServer(runtime, session, address, options.requestTimeout);
    opened.set(address, server);
    return server;
  }

  async function findFault(address: string, access: RegistryAccess): Promise<ChartServerFault | undefined> {
    const { value: info, failure } = await serverAt(address).describe();
    if (!info || !('url' in access) || info.registry === access.url) return failure;
    const fact = `the chart server at ${address} reads ${info.registry}, and charts are stored in ${access.url}`;
    return reason('chart-server-down', fact, 'give both the same --registry, or none');
  }

  /** An identity may be able to read the login, and still have no way to a registry inside the cluster. */
  async function reachesRegistry(access: RegistryAccess): Promise<boolean> {
    if ('unknown' in access) return !access.isDenied;
    const namespace = access.tunnelsTo?.namespace;
    if (!namespace) return true;
    const right = { verb: 'get', resource: 'pods', subresource: 'portforward', namespace };
    return (await attempt(isAllowed(kubeApi(session), right))).value ?? true;
  }

  return {
    /** An identity that cannot reach the registry itself, such as that of pull requests, reads it through the server. */
    async orThroughServer(access: RegistryAccess): Promise<RegistryAccess> {
      if (await reachesRegistry(access)) return access;
      const server = serverAt(url);
      const { value: info, failure } = await server.describe();
      if (!info) {
        return 'unknown' in access
          ? { unknown: `${describeReason(failure)}\nwithout the server, ${access.unknown}` }
          : access;
      }
      return { url: info.registry, secretUid: info.secretUid, store: server.openStore(info), notes: [] };
    },

    /** Undefined when Epinio needs no server, and no AppChart points at one. */
    async observe(
      appCharts: readonly LiveAppChart[],
      epinioVersion: string | undefined,
      access: RegistryAccess,
    ): Promise<ChartServers | undefined> {
      const inUse = appCharts.flatMap(({ spec }) => parseServedUrl(spec.helmChart)?.server ?? []);
      const wanted = isKnownAtLeast(epinioVersion, FIRST_WITH_PUSH) ? inUse : [url, ...inUse];
      if (wanted.length === 0) return undefined;
      const mayAsk = (address: string) =>
        address === url || (URL.canParse(address) && (!options.offline || parseServiceUrl(address) !== undefined));
      const faults = new Map<string, ChartServerFault>();
      for (const address of new Set(wanted.filter(mayAsk))) {
        const fault = await findFault(address, access);
        if (fault) faults.set(address, fault);
      }
      return { url, faults };
    },

    /** Does nothing for a location that is no chart server's. */
    async assertServes({ helmChart }: Location): Promise<void> {
      const served = parseServedUrl(helmChart);
      if (served) await serverAt(served.server).assertServes(helmChart);
    },

    async close(): Promise<void> {
      await Promise.all([...opened.values()].map((server) => server.close()));
    },
  };
}

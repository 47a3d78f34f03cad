import { type Data, listAt, textAt } from '../../lib/data.ts';
import type { ClusterFacts, ServedKind } from '../../model/cluster.ts';
import { UserError } from '../../model/problem.ts';
import { type Ask, apiRoot } from './api.ts';

/** All groups with their kinds in one reply. A server before 1.30 gives the plain list of groups. */
const AGGREGATED = 'application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,application/json';

/** `kinds` is absent where the server of that version does not answer. */
interface ApiListing {
  apiVersion: string;
  kinds?: ServedKind[];
}

function aggregatedListings(group: unknown): ApiListing[] {
  return listAt(group, 'versions').map((version) => {
    const apiVersion = [textAt(group, 'metadata', 'name'), textAt(version, 'version')].filter(Boolean).join('/');
    const kinds = listAt(version, 'resources').map((resource) => ({
      apiVersion,
      kind: textAt(resource, 'responseKind', 'kind'),
      plural: textAt(resource, 'resource'),
      isNamespaced: textAt(resource, 'scope') === 'Namespaced',
    }));
    return { apiVersion, kinds: textAt(version, 'freshness') === 'Stale' ? undefined : kinds };
  });
}

async function readListing(ask: Ask, apiVersion: string): Promise<ApiListing> {
  const { value } = await ask(apiRoot(apiVersion));
  const kinds = listAt(value, 'resources')
    .filter((resource) => !textAt(resource, 'name').includes('/'))
    .map((resource) => ({
      apiVersion,
      kind: textAt(resource, 'kind'),
      plural: textAt(resource, 'name'),
      isNamespaced: textAt(resource, 'namespaced') === 'true',
    }));
  return { apiVersion, kinds: value && kinds };
}

export async function discover(ask: Ask): Promise<Omit<ClusterFacts, 'classes' | 'deploySeconds'>> {
  async function read(path: string, accept?: string): Promise<Data> {
    const { value, refusal } = await ask(path, { accept });
    if (value) return value;
    throw new UserError(
      `the cluster does not show ${path}: ${refusal.message}`,
      'try again, or pass --evidence samples',
    );
  }
  const [version, core, groups] = await Promise.all([
    read('/version'),
    read('/api', AGGREGATED),
    read('/apis', AGGREGATED),
  ]);
  const plainVersions = [
    ...listAt(core, 'versions').map(String),
    ...listAt(groups, 'groups').flatMap((group) =>
      listAt(group, 'versions').map((each) => textAt(each, 'groupVersion')),
    ),
  ];
  const listings = [
    ...[...listAt(core, 'items'), ...listAt(groups, 'items')].flatMap(aggregatedListings),
    ...(await Promise.all(plainVersions.map((apiVersion) => readListing(ask, apiVersion)))),
  ];
  return {
    kubeVersion: textAt(version, 'gitVersion'),
    kubeMinor: textAt(version, 'minor'),
    kinds: listings.flatMap(({ kinds }) => kinds ?? []),
    unlisted: listings.filter(({ kinds }) => !kinds).map(({ apiVersion }) => apiVersion),
  };
}

import { textAt } from '../lib/data.ts';
import type { App } from '../model/appchart.ts';
import type { Evidence } from '../model/evidence.ts';

const EPINIO_NAMESPACES = 'app.kubernetes.io/component=epinio-namespace';
/** Each costs a few access reviews. */
const MAX_CANDIDATES = 20;

/** A namespace in which to try the first install of a new app: one of these apps', or else any of Epinio's. */
export async function namespaceForNewApp({ level, open }: Evidence, apps: readonly App[]): Promise<string | undefined> {
  if (!open) return undefined;
  const { cluster, levelIn } = await open();
  const selection = { labels: EPINIO_NAMESPACES, metadataOnly: true };
  const candidates =
    apps.length > 0
      ? apps.map(({ namespace }) => namespace)
      : ((await cluster.list({ apiVersion: 'v1', plural: 'namespaces' }, selection)).value ?? []).map((each) =>
          textAt(each, 'metadata', 'name'),
        );
  for (const namespace of [...new Set(candidates)].sort().slice(0, MAX_CANDIDATES)) {
    if ((await levelIn(namespace)) === level) return namespace;
  }
  return undefined;
}

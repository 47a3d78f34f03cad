// Reads of the cluster that many apps share.
import { type Data, textAt } from '../../lib/data.ts';
import { createMemo } from '../../lib/memo.ts';
import type { App } from '../../model/appchart.ts';
import type { Answer, Cluster, Collection, Selection } from '../../model/cluster.ts';
import { groupBy } from '../../model/records.ts';

/** For fewer apps, a list saves nothing. */
const MIN_APPS_TO_LIST = 4;

/** Lasts for one chunk of apps, and so does all that it holds. */
export interface SharedReads {
  get(objects: Collection, name: string): Promise<Answer<Data>>;
  /** The same, for an object of an app. Those of all apps are fetched together, where they have Epinio's label. */
  getOwn(objects: Collection, name: string): Promise<Answer<Data>>;
  list(objects: Collection, selection?: Selection): Promise<Answer<Data[]>>;
  /** Requests with one key are alike, so the server's yes to one stands for all. After a no, each is sent. */
  onceIfAccepted(key: readonly unknown[], ask: () => Promise<Answer<Data>>): Promise<Answer<Data>>;
}

export function sharedReads(cluster: Cluster, apps: readonly App[]): SharedReads {
  const neighbours = groupBy(apps, ({ namespace }) => namespace);
  const [gets, asked] = [createMemo<Promise<Answer<Data>>>(), createMemo<Promise<Answer<Data>>>()];
  const lists = createMemo<Promise<Answer<Data[]>>>();
  const list = (objects: Collection, selection?: Selection) =>
    lists([objects, selection], () => cluster.list(objects, selection));

  return {
    get: (objects, name) => gets([objects, name], () => cluster.get(objects, name)),
    list,

    async getOwn(objects, name) {
      const names = (neighbours.get(objects.namespace ?? '') ?? []).map((app) => app.name);
      const listed =
        names.length < MIN_APPS_TO_LIST
          ? undefined
          : await list(objects, { labels: `app.kubernetes.io/name in (${names})` });
      const value = listed?.value?.find((item) => textAt(item, 'metadata', 'name') === name);
      return value ? { value, warnings: [] } : cluster.get(objects, name);
    },

    async onceIfAccepted(key, ask) {
      let isFirst = false;
      const answer = await asked(key, () => {
        isFirst = true;
        return ask();
      });
      return isFirst || !answer.refusal ? answer : ask();
    },
  };
}

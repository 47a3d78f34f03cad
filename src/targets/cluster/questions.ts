import { asker } from '../../clients/kube/ask.ts';
import { discover } from '../../clients/kube/discovery.ts';
import { helmPatch, type Patch } from '../../clients/kube/helm-patch.ts';
import { builtInSchema, type PatchSchema } from '../../clients/kube/patch-schema.ts';
import { pathOf, rootOf } from '../../clients/kube/paths.ts';
import { openReadOnly } from '../../clients/kube/read-only.ts';
import type { Session } from '../../clients/kube/session.ts';
import { PatchError } from '../../clients/kube/strategic-diff.ts';
import { at, type Data, listAt, mapAt, textAt } from '../../lib/data.ts';
import { createMemo } from '../../lib/memo.ts';
import type { Cluster, EpinioClasses, Update } from '../../model/cluster.ts';
import { readOf } from '../../model/cluster.ts';
import { failed, type Result } from '../../model/reason.ts';

const METADATA_ONLY = 'application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json';
/** The only query that a write is ever sent with here. Policies may ask who the field manager is. */
const DRY_RUN = { dryRun: 'All', fieldManager: 'helm' };

export function clusterQuestions(session: Session, classes: () => Promise<EpinioClasses | undefined>): Cluster {
  const ask = asker(session);
  const [documents, schemas] = [createMemo<Promise<Data | undefined>>(), createMemo<PatchSchema | undefined>()];

  const schemasOf = (apiVersion: string) =>
    documents([apiVersion], async () => {
      const { value } = await ask(`/openapi/v3${rootOf(apiVersion)}`);
      // Most of the document describes routes.
      return value && { components: { schemas: mapAt(value, 'components', 'schemas') } };
    });

  async function patchFor(update: Update): Promise<Result<Patch, 'rejected' | 'unanswered'>> {
    const [apiVersion, kind] = [textAt(update.next, 'apiVersion'), textAt(update.next, 'kind')];
    const document = await schemasOf(apiVersion);
    if (!document) return failed('unanswered', `the cluster does not show the schemas of ${apiVersion}`);
    const schema = schemas([apiVersion, kind], () => builtInSchema(document, apiVersion, kind));
    try {
      return { value: helmPatch(update, schema) };
    } catch (thrown) {
      if (thrown instanceof PatchError) return failed('rejected', `Helm cannot patch it: ${thrown.message}`);
      throw thrown;
    }
  }

  return {
    describe: async () => ({ ...(await discover(ask)), classes: await classes() }),
    schemasOf,

    async allows(verb, { apiVersion, plural, namespace }) {
      const group = apiVersion.split('/').slice(0, -1).join('/');
      const spec = { resourceAttributes: { verb, group, resource: plural, namespace } };
      const path = '/apis/authorization.k8s.io/v1/selfsubjectaccessreviews';
      const review = readOf(await ask(path, { method: 'POST', body: { spec } }), `the right to ${verb} ${plural}`);
      return review.gap ? review : { value: at(review.value, 'status', 'allowed') === true };
    },

    get: (objects, name) => ask(pathOf(objects, name)),

    async list(objects, { labels, fields, metadataOnly } = {}) {
      const query = { ...(labels && { labelSelector: labels }), ...(fields && { fieldSelector: fields }) };
      const answer = await ask(pathOf(objects), { query, accept: metadataOnly ? METADATA_ONLY : undefined });
      return answer.refusal ? answer : { ...answer, value: listAt(answer.value, 'items').map((item) => mapAt(item)) };
    },

    tryCreate: (objects, body) => ask(pathOf(objects), { method: 'POST', query: DRY_RUN, body }),

    async tryUpdate(objects, name, update) {
      const { value: patch, failure } = await patchFor(update);
      if (failure) return { refusal: { kind: failure.code, message: failure.fact, causes: [] } };
      if (Object.keys(patch.body).length === 0) return { value: update.live, warnings: [] };
      return ask(pathOf(objects, name), { method: 'PATCH', query: DRY_RUN, ...patch });
    },

    async patchFault(update) {
      const { failure } = await patchFor(update);
      return failure?.code === 'rejected' ? failure.fact : undefined;
    },

    openReadOnly: () => openReadOnly(ask),
  };
}

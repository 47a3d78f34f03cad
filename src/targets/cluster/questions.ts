// The reads and dry runs with which a deploy is checked against the cluster.
import { apiRoot, type KubeApi, resourcePath } from '../../clients/kube/api.ts';
import { discover } from '../../clients/kube/discovery.ts';
import { builtInSchema, helmPatch, type Patch, PatchError, type PatchSchema } from '../../clients/kube/helm-patch.ts';
import { openReadOnly } from '../../clients/kube/read-only.ts';
import { at, type Data, mapAt, textAt } from '../../lib/data.ts';
import { createMemo } from '../../lib/memo.ts';
import { answerToRead, type Cluster, type Update } from '../../model/cluster.ts';
import type { Read } from '../../model/finding.ts';
import { failed, type Result } from '../../model/reason.ts';
import type { EpinioServer } from './epinio-server.ts';

const METADATA_ONLY = 'application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json';
/** The only query that a write is ever sent with here. Policies may ask who the field manager is, and in a deploy it is Epinio. */
const DRY_RUN = { dryRun: 'All', fieldManager: 'epinio' };

export function clusterQuestions({ ask, askList }: KubeApi, server: () => Promise<EpinioServer | undefined>): Cluster {
  const [documents, schemas] = [createMemo<Promise<Read<Data | undefined>>>(), createMemo<PatchSchema | undefined>()];

  const schemasOf = (apiVersion: string) =>
    documents([apiVersion], async () => {
      const answer = await ask(`/openapi/v3${apiRoot(apiVersion)}`);
      if (answer.refusal?.kind === 'not-found') return { value: undefined };
      const read = answerToRead(answer, `the schemas of ${apiVersion}`);
      // Most of the document describes routes.
      return read.gap ? read : { value: { components: { schemas: mapAt(read.value, 'components', 'schemas') } } };
    });

  async function patchFor(update: Update): Promise<Result<Patch, 'rejected' | 'denied' | 'unanswered'>> {
    const [apiVersion, kind] = [textAt(update.next, 'apiVersion'), textAt(update.next, 'kind')];
    const read = await schemasOf(apiVersion);
    if (read.gap) return failed(read.gap.kind === 'limit' ? 'denied' : 'unanswered', read.gap.fact);
    const document = read.value;
    // Without its schema, a built-in kind would get the patch of a custom one.
    if (!document && !apiVersion.includes('.')) return failed('unanswered', `it has no schemas of ${apiVersion}`);
    const schema = schemas([apiVersion, kind], () => builtInSchema(document, apiVersion, kind));
    try {
      return { value: helmPatch(update, schema) };
    } catch (thrown) {
      if (thrown instanceof PatchError) return failed('rejected', `Helm cannot patch it: ${thrown.message}`);
      throw thrown;
    }
  }

  return {
    async describe() {
      const { classes, deploySeconds } = (await server()) ?? {};
      return { ...(await discover(ask)), classes, deploySeconds };
    },
    schemasOf,

    async allows(verb, { apiVersion, plural, namespace }) {
      const group = apiVersion.split('/').slice(0, -1).join('/');
      const spec = { resourceAttributes: { verb, group, resource: plural, namespace } };
      const path = '/apis/authorization.k8s.io/v1/selfsubjectaccessreviews';
      const review = answerToRead(
        await ask(path, { method: 'POST', body: { spec } }),
        `the right to ${verb} ${plural}`,
      );
      return review.gap ? review : { value: at(review.value, 'status', 'allowed') === true };
    },

    get: (objects, name) => ask(resourcePath(objects, name)),

    list(objects, { labels, fields, metadataOnly } = {}) {
      const query = { ...(labels && { labelSelector: labels }), ...(fields && { fieldSelector: fields }) };
      return askList(objects, { query, accept: metadataOnly ? METADATA_ONLY : undefined });
    },

    tryCreate: (objects, body) => ask(resourcePath(objects), { method: 'POST', query: DRY_RUN, body }),

    async tryUpdate(objects, name, update) {
      const { value: patch, failure } = await patchFor(update);
      if (failure) return { refusal: { kind: failure.code, message: failure.fact, causes: [] } };
      if (Object.keys(patch.body).length === 0) return { value: update.live, warnings: [] };
      return ask(resourcePath(objects, name), { method: 'PATCH', query: DRY_RUN, ...patch });
    },

    async patchFault(update) {
      const { failure } = await patchFor(update);
      return failure?.code === 'rejected' ? failure.fact : undefined;
    },

    openReadOnly: () => openReadOnly(ask),
  };
}

// The rights of the identity `dry-run` could really write. They exist only while its policy is seen to be in force.
import { setTimeout as sleep } from 'node:timers/promises';
import { ApiError, type KubeApi } from '../../clients/kube/api.ts';
import { listAt, textAt } from '../../lib/data.ts';
import { type Reason, reason } from '../../model/reason.ts';
import { accountName, PROBE_NAME, PROBE_REFUSAL } from './identities.ts';
import { type Manifest, manifest, type ObjectChange, remove, toCollection, write } from './manifest.ts';

/** The API server loads a new policy within seconds. */
const WAIT_MS = 15_000;
const PAUSE_MS = 250;
/** A cluster can have several API servers, and each loads the policy by itself. */
const REFUSALS_IN_A_ROW = 5;

const isClientError = (thrown: unknown): thrown is ApiError => thrown instanceof ApiError && thrown.status < 500;

/** Sends dry runs that the policy refuses from anyone. */
export async function isPolicyInForce(api: KubeApi, namespace: string): Promise<boolean> {
  const body = manifest('v1', 'ConfigMap', PROBE_NAME, namespace);
  for (let refusals = 0; refusals < REFUSALS_IN_A_ROW; refusals++) {
    const isRefused = await api
      .call('create', toCollection(body), { body, query: { dryRun: 'All' }, repeatable: true })
      .then(
        () => false,
        (thrown) => (isClientError(thrown) ? thrown.message.includes(PROBE_REFUSAL) : Promise.reject(thrown)),
      );
    if (!isRefused) return false;
  }
  return true;
}

/** Kubernetes deletes an object when its owner is deleted. */
function ownedBy(step: ObjectChange, owner: object | undefined): ObjectChange {
  if (!owner) return step;
  const [apiVersion, kind] = [textAt(owner, 'apiVersion'), textAt(owner, 'kind')];
  const [name, uid] = [textAt(owner, 'metadata', 'name'), textAt(owner, 'metadata', 'uid')];
  const metadata = { ...step.wanted.metadata, ownerReferences: [{ apiVersion, kind, name, uid }] };
  const isOrphan = listAt(step.live, 'metadata', 'ownerReferences').some((each) => textAt(each, 'uid') !== uid);
  return { ...step, wanted: { ...step.wanted, metadata }, action: isOrphan ? 'update' : step.action };
}

const writeIfChanged = async (api: KubeApi, step: ObjectChange) =>
  step.action === 'unchanged' ? step.live : write(api, step);

/** Also removes the binding of a copy of examples/rbac whose namespace was changed, which keeps the plain name. */
async function revoke(api: KubeApi, binding: Manifest, namespace: string): Promise<void> {
  for (const name of new Set([binding.metadata.name, accountName('dry-run')])) {
    const subjects = listAt(await api.get(toCollection(binding), name), 'subjects');
    const isOurs = subjects.some((subject) => textAt(subject, 'namespace') === namespace);
    if (isOurs) await remove(api, { ...binding, metadata: { name } });
  }
}

/** Writes the policy, and then the binding that grants the rights. Gives the reason when it has taken them away instead. */
export async function grantUnderPolicy(
  api: KubeApi,
  namespace: string,
  { policy, binding }: { policy: ObjectChange[]; binding: ObjectChange },
  signal: AbortSignal,
): Promise<Reason | undefined> {
  let cause = 'the API server does not enforce its admission policy';
  try {
    let owner: object | undefined;
    for (const step of policy) owner = await writeIfChanged(api, ownedBy(step, owner));
    for (const deadline = Date.now() + WAIT_MS; Date.now() < deadline; await sleep(PAUSE_MS)) {
      signal.throwIfAborted();
      if (!(await isPolicyInForce(api, namespace))) continue;
      await writeIfChanged(api, ownedBy(binding, owner));
      return undefined;
    }
  } catch (thrown) {
    if (!isClientError(thrown)) throw thrown;
    cause = thrown.message;
  }
  await revoke(api, binding.wanted, namespace);
  return reason(
    'policy-not-in-force',
    `it has no rights to send dry runs, since ${cause}`,
    'it needs Kubernetes 1.30 or later, with the admission plugin ValidatingAdmissionPolicy. Then run setup again',
  );
}

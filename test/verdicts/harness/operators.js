// Stand-ins for the controllers that make or fill Secrets, so that a deploy which relies on one ends as it would.
import { inform } from '../../support/live/informer.js';

const REFLECTS = 'reflector.v1.k8s.emberstack.com/reflects';
const ENTRIES = { password: 'made', uri: 'made', 'tls.crt': 'made', 'tls.key': 'made' };

/** The name of the Secret that each kind of object gets. */
const OPERATORS = {
  '/apis/cert-manager.io/v1/certificates': ({ spec }) => spec.secretName,
  '/apis/external-secrets.io/v1/externalsecrets': ({ metadata, spec }) => spec.target?.name ?? metadata.name,
  '/apis/postgresql.cnpg.io/v1/clusters': ({ metadata }) => `${metadata.name}-app`,
  '/api/v1/secrets': ({ metadata, data }) => metadata.annotations?.[REFLECTS] && !data && metadata.name,
};

export function startOperators(cluster) {
  const informers = Object.entries(OPERATORS).map(([path, secretOf]) =>
    inform(cluster, path, (object, type) => {
      const name = type !== 'DELETED' && secretOf(object);
      if (!name) return;
      const metadata = { namespace: object.metadata.namespace, name };
      // A connection can break, so it tries again. A full quota refuses it for good, as it would the real operator.
      const write = () => cluster.apply({ apiVersion: 'v1', kind: 'Secret', metadata, stringData: ENTRIES });
      write()
        .catch(write)
        .catch(write)
        .catch(() => {});
    }),
  );
  return { stop: () => informers.map((each) => each.stop()) };
}
